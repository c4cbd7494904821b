// A song's charts, and the tools that show one, play it and measure its sync.

import { act, call } from "./api.js";
import { banner, byId, counted, fill, h, icon, number, openDialog, sentence, waiting } from "./dom.js";

const VERDICTS = {
  ok: ["good", "In sync"],
  off: ["warning", "Off the music"],
  unsure: ["note", "chartkit cannot tell"],
};

export function chartsAndTools(song) {
  let chosen = song.main_chart;
  const output = h("div.tool-output");
  const choose = (at) => {
    chosen = at;
    fill(output);
  };
  const ask = (tool) => call("POST", `/songs/${song.id}/${tool === "sync" ? 0 : chosen}/${tool}`);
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
      tool("listen", "Listen with clicks", inline("Adding a click to each note…", "clicks", (answer) => player(answer, label()))),
      song.charts.length > 0 && tool("sync", "Check the sync", inline("Listening to the song…", "sync", (answer) => syncReport(answer, song)))),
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

function syncReport({ results, url, width, height }, song) {
  const move = () => {
    byId("songs-title").focus();
    act("POST", `/songs/${song.id}/move`);
  };
  const moves = results.map((result) => result.move_ms).filter(Boolean);
  const way = moves.length === 1 ? `${number(Math.abs(moves[0]))} ms ${moves[0] > 0 ? "later" : "earlier"}` : "onto the music";
  const verdicts = results.map(({ status, charts, summary, details }, at) => {
    const [kind, verdict] = VERDICTS[status] ?? ["error", "The sync could not be checked"];
    const words = [h("p", h("strong", verdict), charts.length > 0 && ` (${charts.join(", ")})`), [summary, ...details].map((line) => h("p", sentence(line)))];
    return banner(kind, words, moves.length > 0 && at === results.length - 1 && h("button", { onclick: move }, `Move the notes ${way}`));
  });
  return [
    h("div.verdicts", { role: "status" }, verdicts),
    url && h("div.plot", { tabindex: 0, role: "group", "aria-label": "The plot" },
      h("img", { src: url, width, height, alt: "The music's attacks around the notes, from the start of the song to its end" })),
  ];
}
