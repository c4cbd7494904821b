// The list of songs, with the charts, the faults and the tools of each.

import { act, call, listed, state } from "./api.js";
import {
  badge, banner, byId, counted, fill, h, icon, number, openDialog, redraw, sentence, setProgress, sum, waiting,
} from "./dom.js";
import { showRepairs } from "./repairs.js";

// In a narrow window the games come after the songs, so the list starts shorter.
const FIRST_SONGS = innerWidth > 880 ? 50 : 8;
const SOURCES = 8;
const MORE_SONGS = 200;
const EXAMPLES = 3;

const rows = new Map();
let shownSongs = FIRST_SONGS;
let scan = null;

byId("more-songs").addEventListener("click", () => {
  const firstNew = shownSongs;
  shownSongs += MORE_SONGS;
  showSongs();
  byId("songs").children[firstNew].querySelector("summary")?.focus();
});

export function showSongs() {
  if (scan !== state.get("scan")) rows.clear();
  scan = state.get("scan");
  const busy = state.has("job");
  const reports = Map.groupBy(listed("report/"), (report) => report.song);
  const [unread, songs] = [true, false].map((failed) => listed("song/").filter((song) => Boolean(song.error) === failed));
  const all = [...songs, ...unread];

  byId("songs-title").textContent = songs.length > 1 ? `Your ${counted(songs.length, "song")}` : songs.length ? "Your song" : "Your songs";
  showSources();
  showScanning(busy);
  showRepairs(busy, songs.length, unread.length);

  const items = all.slice(0, shownSongs).map((song) => {
    if (!rows.has(song.id)) rows.set(song.id, song.error ? unreadRow(song) : songRow(song));
    const row = rows.get(song.id);
    row.update?.(reports.get(song.id) ?? [], busy, all.length === 1);
    return row.item;
  });
  const list = byId("songs");
  for (const stale of [...list.children].filter((item) => !items.includes(item))) stale.remove();
  items.forEach((item, at) => list.children[at] === item || list.insertBefore(item, list.children[at] ?? null));
  list.hidden = !items.length;
  const rest = all.length - items.length;
  Object.assign(byId("more-songs"), { hidden: !rest, textContent: `Show ${number(Math.min(rest, MORE_SONGS))} more` });
}

function showSources() {
  const sources = state.get("sources");
  const shown = sources.length > SOURCES ? sources.slice(0, SOURCES - 1) : sources;
  const remove = ({ id, name }) =>
    h("button.quiet.square", { "aria-label": `Remove ${name}`, onclick: () => act("DELETE", `/sources/${id}`) }, icon("close"));
  redraw(byId("sources"), sources, () => [
    shown.map((source) => h("li", h("bdi", source.name), remove(source))),
    sources.length > shown.length && h("li.rest", `and ${number(sources.length - shown.length)} more`),
  ]);
}

function showScanning(busy) {
  const { step = state.get("job") === "repair" ? "Repairing" : "Looking for songs", done, total } = state.get("progress") ?? {};
  byId("scanning").hidden = !busy;
  byId("scanning-detail").textContent = total > 1 ? `${step}: ${number(done)} of ${number(total)}` : `${step}…`;
  setProgress(byId("scanning-bar"), done, total);
}

function unreadRow({ path, error }) {
  const words = h("div.grow", h("bdi.title", path), h("p.soft", sentence(error)));
  return { item: h("li", h("div.row", h("span.thumbnail.unread", icon("error")), words, badge("error", "Cannot be read"))) };
}

function songRow(song) {
  const [status, faults, body] = [h("span"), h("div.faults"), h("div.row-body")];
  const contents = song.charts.length ? counted(song.charts.length, "chart") : `${counted(song.lyric_lines, "line")} of lyrics`;
  const facts = h("span.soft.facts", song.artist && h("bdi", song.artist), h("span", song.game), h("span", contents));
  const details = h("details",
    { ontoggle: unfold },
    h("summary.row", thumbnail(song.thumbnail), h("span.grow", h("bdi.title", song.title), facts), status),
    body);
  const origin = h("p.soft.small", "From ", h("bdi", song.path));
  let hasOpened = false;

  function unfold() {
    if (body.childElementCount) return;
    const chosen = fill(body, chartsAndTools(song), faults, origin).querySelector(".chart:has(:checked)");
    chosen?.parentElement.scrollTo(0, chosen.offsetTop - 3 * chosen.offsetHeight);
  }

  return {
    item: h("li", details),
    update(reports, busy, isAlone) {
      if (isAlone && !busy && !hasOpened) details.open = hasOpened = true;
      const found = mergedFaults(reports);
      const warnings = [...new Set(reports.flatMap((report) => report.warnings))];
      const isPending = busy && !reports.length;
      redraw(status, [found, isPending], () => (isPending ? h("span.soft.small", "Checking…") : faultBadge(found)));
      redraw(faults, [found, warnings], () => [
        found.map(faultEntry),
        warnings.map((warning) => h("div.fault.note", icon("note"), h("p", sentence(warning)))),
      ]);
    },
  };
}

function thumbnail(picture) {
  if (!picture) return h("span.thumbnail", icon("listen"));
  const width = 40 / picture.keys;
  const y = (position) => 39 - 34 * position;
  const shapes = picture.notes.map(({ lane, start, end, colour }) => [
    end > start && h("rect", { x: 4 + (lane + 0.3) * width, y: y(end), width: width * 0.4, height: y(start) - y(end), fill: colour, opacity: 0.5 }),
    h("rect", { x: 4 + (lane + 0.08) * width, y: y(start), width: width * 0.84, height: 3.5, rx: 1.2, fill: colour }),
  ]);
  return h("svg.thumbnail", { viewBox: "0 0 48 48", "aria-hidden": "true" }, shapes);
}

/** One entry for each kind of fault in all of a song's files, errors first. */
function mergedFaults(reports) {
  const kinds = Map.groupBy(reports.flatMap((report) => report.faults), (fault) => fault.code);
  const merged = [...kinds.values()].map((faults) => ({
    ...faults[0],
    count: sum(faults, (fault) => fault.count),
    examples: faults.flatMap((fault) => fault.examples),
  }));
  return merged.sort((first, second) => first.severity.localeCompare(second.severity));
}

function faultBadge(faults) {
  if (!faults.length) return badge("good", "No faults");
  const { severity } = faults[0];
  return badge(severity, counted(sum(faults, (fault) => fault.count), faults.at(-1).severity === severity ? severity : "fault"));
}

function faultEntry({ code, title, severity, summary, why, count, examples }) {
  const [{ fix, help }] = examples;
  const shown = [...Map.groupBy(examples, (each) => each.message).values()].map(([first]) => first).slice(0, EXAMPLES);
  const remedy = { safe: "chartkit can repair this: ", unsafe: "chartkit can repair this, but it changes the play: " }[fix] ?? "What to do: ";
  return h(`div.fault.${severity}`, icon(severity), h("div.grow",
    h("h3", title, " ", h("span.soft.small", `${counted(count, severity)} · rule ${code}`)),
    h("p", sentence(summary), " ", sentence(why)),
    h("ul.examples",
      shown.map(({ where, message }) => h("li", h("bdi", where), ": ", message)),
      count > shown.length && h("li", `and ${number(count - shown.length)} more`)),
    h("p", h("strong", remedy), help, ".")));
}

function chartsAndTools(song) {
  let chosen = song.main_chart;
  const output = h("div.tool-output");
  const choose = (at) => {
    chosen = at;
    fill(output);
  };
  const ask = (tool) => call("POST", `/songs/${song.id}/${chosen}/${tool}`);
  const tool = (name, text, use) => h("button", { onclick: use }, icon(name), text);
  const label = () => song.charts[chosen]?.label ?? "Lyrics";
  const inline = (wait, name, draw) => () => load(fill(output, h("div")).firstChild, wait, ask(name), draw);
  return [
    song.charts.length > 0 && h("fieldset",
      h(song.charts.length > 1 ? "legend.soft.small" : "legend.unseen", "Pick a chart to see or hear. This does not limit what is converted."),
      h("div.charts", song.charts.map((chart, at) =>
        chartChoice(chart, h("input.unseen", { type: "radio", name: `chart-${song.id}`, checked: at === chosen, onchange: () => choose(at) }))))),
    h("div.buttons",
      tool("preview", "Preview", () => showPreview(`${song.title}: ${label()}`, ask("preview"))),
      tool("listen", "Listen with clicks", inline("Adding a click to each note…", "clicks", (answer) => player(answer, label())))),
    output,
  ];
}

function chartChoice(chart, input) {
  const seconds = Math.max(Math.floor(chart.length_ms / 1000), 0);
  const length = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  const facts = chart.not_playable ? [sentence(chart.not_playable)]
    : [counted(chart.keys, "key"), counted(chart.notes, "note"), length, `${number(chart.bpm, 1)} BPM`];
  const top = Math.max(...chart.density, 1);
  const bars = chart.density.map((value, at) => `M${at * 4 + 2} 20v-${Math.max((value / top) * 20, 1)}`).join("");
  return h("label.chart", input,
    h("bdi", chart.label),
    h("span.soft.small.facts", facts.map((fact) => h("span", fact))),
    h("svg.density", { viewBox: `0 0 ${chart.density.length * 4} 20`, "aria-hidden": "true" }, h("path", { d: bars })));
}

/** Show that `answer` is on its way, and then `draw` it or say why it did not come. */
async function load(place, wait, answer, draw) {
  fill(place, waiting(wait));
  try {
    fill(place, draw(await answer));
    if (place.isConnected) place.querySelector("audio")?.play().catch(() => {}); // A browser may want a click first.
  } catch (error) {
    fill(place, h("div", { role: "alert" }, banner("error", h("p", sentence(error.message)))));
  }
}

function showPreview(title, answer) {
  const body = h("div.dialog-body.picture", { tabindex: 0, role: "group", "aria-label": "The chart" });
  const zoom = h("input", { type: "checkbox", onchange: () => body.classList.toggle("zoomed", zoom.checked) });
  openDialog(title, body, h("label.check", zoom, "Show at full size"), { wide: true });
  load(body, "Drawing the chart…", answer, ({ url, width, height }) =>
    h("img", { src: url, width, height, alt: `All the notes of ${title}, in columns from top to bottom` }));
}

function player({ url, has_audio: hasAudio, warnings }, label) {
  const pauseOthers = ({ target }) => document.querySelectorAll("audio").forEach((each) => each === target || each.pause());
  return [
    h("audio", { src: url, controls: true, "aria-label": `${label}, with a click on each note`, onplay: pauseOthers }),
    h("p.soft.small", hasAudio ? "Each click is a note. If the clicks land on the music, the chart is in sync."
      : "The song's audio was not found, so these are the clicks alone."),
    warnings.map((warning) => h("p.soft.small", sentence(warning))),
  ];
}
