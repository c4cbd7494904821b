// Decides which view is shown, and keeps it up to date.

import { Stopped, act, call, fetchChanges, listed, state } from "./api.js";
import { announce, banner, byId, counted, fill, h, icon, nameOptions, number, sentence, setProgress, size } from "./dom.js";
import { gameName, resetOptions, setUpGames, showGames } from "./games.js";
import { showOutcome } from "./outcome.js";
import { showSongs } from "./songs.js";
import { droppedFiles, pickedFiles, upload } from "./upload.js";

const BUSY_POLL_MS = 200;
const IDLE_POLL_MS = 2000;
const STEP_OF_VIEW = { welcome: 0, workbench: 1, outcome: 2 };

let view = null;
let uploading = null; // While files are being copied: {count, sent, total, controller}.
let stopped = false;
let shownError = null;
let timer;

function currentView() {
  if (stopped) return "stopped";
  if (uploading || state.get("job") === "convert") return "working";
  if (state.has("conversion")) return "outcome";
  return state.get("sources")?.length ? "workbench" : "welcome";
}

function render() {
  const next = currentView();
  if (next === "working") showWork();
  if (next === "outcome") showOutcome();
  if (next === "workbench") {
    showSongs();
    showGames();
  }
  if (state.get("error") !== shownError) {
    shownError = state.get("error");
    if (shownError) showProblem(new Error(shownError));
  }
  if (next === view) return;
  closeDialogs();
  if (next === "welcome") resetOptions();
  for (const section of document.querySelectorAll("main > :is(section, .columns)")) section.hidden = section.id !== next;
  const step = STEP_OF_VIEW[next] ?? (uploading ? 0 : 1);
  [...byId("steps").children].forEach((item, at) => {
    item.ariaCurrent = at === step ? "step" : null;
    item.classList.toggle("done", at < step);
  });
  byId("steps").hidden = byId("quit").hidden = stopped;
  for (const player of document.querySelectorAll("audio")) player.pause();
  if (view) byId(next).querySelector("h1").focus({ preventScroll: true });
  scrollTo(0, 0);
  view = next;
}

function showWork() {
  const { step = "Starting", done = 0, total = 0 } = state.get("progress") ?? {};
  const title = uploading ? `Adding ${counted(uploading.count, "file")}` : `Converting for ${gameName(state.get("conversion")?.game)}`;
  if (byId("working-title").textContent !== title) byId("working-title").textContent = title;
  if (uploading) {
    setProgress(byId("working-bar"), uploading.sent, uploading.total);
    byId("working-detail").textContent = uploading.total ? `${size(uploading.sent)} of ${size(uploading.total)}` : "Starting…";
  } else {
    setProgress(byId("working-bar"), done, total);
    byId("working-detail").textContent = total > 1 ? `${number(Math.floor(done))} of ${counted(total, "song")} done` : `${step}…`;
  }
}

function showProblem(error) {
  if (error instanceof Stopped) return stop();
  const dismiss = h("button.quiet.square", { "aria-label": "Dismiss", onclick: () => showProblem(null) }, icon("close"));
  fill(byId("problem"), error && banner("error", h("p", sentence(error.message)), dismiss));
}

const closeDialogs = () => document.querySelectorAll("dialog").forEach((dialog) => dialog.close());

function stop() {
  stopped = true;
  showProblem(null);
  render();
}

async function refresh() {
  if (stopped) return;
  const job = state.get("job");
  try {
    if ((await fetchChanges()) || !view) render();
  } catch (error) {
    showProblem(error);
  }
  if (job && !state.has("job") && view === "workbench") announce(`${counted(listed("song/").length, "song")} listed.`);
  clearTimeout(timer);
  timer = setTimeout(refresh, state.has("job") ? BUSY_POLL_MS : IDLE_POLL_MS);
}

async function addFiles(gathering) {
  if (view === "working" || stopped) return;
  const controller = new AbortController();
  showProblem(null);
  try {
    const files = await gathering;
    uploading = { count: files.length, sent: 0, total: 0, controller };
    render();
    const onProgress = (sent, total) => {
      if (uploading?.controller !== controller) return;
      Object.assign(uploading, { sent, total });
      showWork();
    };
    await upload(files, onProgress, controller.signal);
  } catch (error) {
    if (!controller.signal.aborted) showProblem(error);
    controller.abort();
  }
  await refresh();
  uploading = null;
  render();
}

function listen() {
  document.addEventListener("acted", ({ detail }) => {
    showProblem(detail);
    refresh();
  });
  document.addEventListener("click", ({ target }) => {
    const opener = target.closest("[data-opens]");
    if (opener) byId(opener.dataset.opens).click();
    if (target.closest("[data-starts-over]")) act("DELETE", "/sources");
  });
  for (const input of document.querySelectorAll("input[type=file]")) {
    input.addEventListener("change", () => {
      addFiles(pickedFiles(input));
      input.value = "";
    });
  }
  byId("cancel").addEventListener("click", () => (uploading ? uploading.controller.abort() : act("DELETE", "/conversion")));
  byId("quit").addEventListener("click", () => {
    const question = "Quit chartkit? Anything that you have not downloaded will be gone.";
    if (view === "welcome" || confirm(question)) call("POST", "/quit").then(stop, stop);
  });

  const veil = byId("drop-veil");
  const accept = (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    veil.hidden = view === "working" || stopped;
  };
  document.addEventListener("dragenter", accept);
  document.addEventListener("dragover", accept);
  veil.addEventListener("dragleave", () => (veil.hidden = true));
  document.addEventListener("drop", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    veil.hidden = true;
    addFiles(droppedFiles(event.dataTransfer));
  });
}

history.replaceState(null, "", "/"); // The cookie has the token now, so keep it off the screen.
listen();
try {
  const choices = await call("GET", "/choices");
  nameOptions(choices.options);
  setUpGames(choices);
  await refresh();
} catch (error) {
  showProblem(error);
}
