// The end of a conversion: the download, where to put it, and what was lost.

import { act, listed, state } from "./api.js";
import { badge, byId, capitalised, counted, h, icon, number, redraw, sentence, size, sum } from "./dom.js";
import { gameName } from "./games.js";

const UNFOLDED_RESULTS = 4;
const UNFOLDED_TODO = 6;
const TODO_TITLES = {
  broken: "Files that could not be read",
  missing: "Things that the mod lacks",
  "stand-in": "Stock art that stands in",
  check: "Things that may look different",
  setting: "Settings",
  "note-type": "Note types",
  event: "Events",
  script: "Scripts",
  file: "Other files",
};

export function showOutcome() {
  const [results, download] = [listed("result/"), state.get("download")];
  redraw(byId("outcome"), [results, download], () => {
    const songs = new Map(listed("song/").map((song) => [song.path, song]));
    const songOf = (result) => result.sources.map((path) => songs.get(path)).find(Boolean);
    const [done, failed] = [true, false].map((ok) => results.filter((result) => (result.status === "ok") === ok));
    done.sort((first, second) => concern(second) - concern(first));
    return [
      h("div.card.delivery", summary(results, download), download?.steps.length > 0 && directions(download.steps)),
      listed("mod/").filter((mod) => mod.todo.length).map(todoList),
      h("div.heading", h("h2", download ? "The full report" : "What went wrong"), h("div.buttons",
        h("button", { onclick: () => act("DELETE", "/conversion") }, "Back to your songs"),
        h("button.quiet", { "data-starts-over": true }, "Start over"))),
      h("ul.card.rows",
        failed.map((result) => failureRow(result, songOf(result))),
        done.map((result, at) => resultRow(result, songOf(result), at < UNFOLDED_RESULTS && (concern(result) > 0 || done.length === 1)))),
    ];
  });
}

function concern({ lacks_audio: lacksAudio, in_sync: inSync, losses }) {
  return lacksAudio ? 3 : !inSync ? 2 : Math.sign(losses.length);
}

function summary(results, download) {
  const done = results.filter((result) => result.status === "ok");
  const game = gameName(state.get("conversion").game);
  const heading = (text) => h("h1", { id: "outcome-title", tabindex: -1 }, text);
  if (!download) {
    return h("div.summary", h("span.seal.error", icon("error")), heading("Nothing could be converted"),
      h("p.soft", `No song could be made for ${game}. The reasons are below; another game or an option may help.`));
  }
  const unsure = done.filter((result) => !result.in_sync).length;
  const lossy = done.filter((result) => result.losses.length).length;
  const failed = results.length - done.length;
  const worst = number(Math.max(...done.map((result) => result.max_error_ms)), 2);
  const notes = sum(done, (result) => result.notes);
  const silent = done.filter((result) => result.lacks_audio).length;
  const todo = sum(listed("mod/"), (mod) => mod.todo.length);
  const inSongs = (count) => (results.length > 1 ? ` in ${counted(count, "song")}` : "");
  const point = (kind, text) => h(`li.${kind}`, icon(kind), h("span", text));
  const shift = state.get("conversion").shift_ms;
  const inSync = shift ? point("note", `Moved ${number(Math.abs(shift), 1)} ms ${shift > 0 ? "later" : "earlier"} against the music, as you asked`)
    : point("good", "Lines up with the music as the original does");
  const amount = failed ? `${number(done.length)} of ${counted(results.length, "song")}` : done.length > 1 ? counted(done.length, "song") : "Your song";
  const kind = failed || unsure || silent ? "warning" : "good";
  return h("div.summary",
    h(`span.seal.${kind}`, icon(kind)),
    heading(`${amount} ${done.length > 1 ? "are" : "is"} ready for ${game}`),
    h("ul.points",
      notes > 0 && point("good", `${counted(notes, "note")} checked, ${worst === "0" ? "all in time" : `off by ${worst} ms at most`}`),
      silent > 0 && point("warning", `Some audio is missing or damaged${inSongs(silent)}`),
      unsure ? point("warning", `The sync with the music is not known${inSongs(unsure)}`) : !silent && notes > 0 && inSync,
      lossy ? point("warning", `Some things were lost${inSongs(lossy)}; they are listed below`) : results.every((result) => result.status === "ok" && result.lost_nothing) && point("good", "Nothing was lost"),
      todo > 0 && point("warning", `${counted(todo, "thing")} left to do by hand, as listed below`),
      failed > 0 && point("error", `${counted(failed, "song")} could not be converted`)),
    h("a.button.primary.large", { href: download.url, download: true }, icon("download"), "Download"),
    h("p.soft.small.facts", h("bdi", download.name), h("span", size(download.bytes))));
}

function directions(steps) {
  return h("div.directions", h("h2", "Get it into the game"), h("ol", steps.map((step) => h("li", step))));
}

/** What could not be carried over to a mod, such as its scripts, by kind. */
function todoList({ name, todo }) {
  const kinds = [...Map.groupBy(todo, (item) => item.kind)];
  const item = ({ message, where }) => h("li", h("p", sentence(message)), where && h("p.soft.small", h("bdi", where)));
  return [
    h("div.heading", h("h2", "Left to do by hand in ", h("bdi", name))),
    h("ul.card.rows.todo", kinds.map(([kind, items]) => h("li", h("details", { open: todo.length <= UNFOLDED_TODO },
      h("summary.row", h("span.title.grow", TODO_TITLES[kind] ?? capitalised(kind)), badge("warning", `${number(items.length)} to do`)),
      h("ul.row-body", items.map(item)))))),
  ];
}

function failureRow({ path, error, warnings }, song) {
  const title = song && !song.error ? song.title : path;
  const cause = song?.error ?? (error ?? warnings[0]).replace(`${path}: `, "");
  return h("li", h("div.row", h("div.grow", h("bdi.title", title), h("p.soft", sentence(cause))), badge("error", "Not converted")));
}

function resultRow(result, song, open) {
  const { facts, losses, warnings } = result;
  const mark = [
    badge("good", result.lost_nothing ? "Nothing lost" : "Converted"),
    badge("warning", `${number(losses.length)} ${losses.length === 1 ? "loss" : "losses"}`),
    badge("warning", "Sync not known"),
    badge("warning", "Lacks some audio"),
  ][concern(result)];
  const group = (kind, heading, lines) => lines.length > 0 &&
    h(`div.fault.${kind}`, icon(kind), h("div.grow", h("h3", heading), h("ul.plain", lines.map((line) => h("li", sentence(line))))));
  const groups = [group("warning", "Lost", losses), group("note", "Worth knowing", warnings), group("good", "Done", facts)];
  return h("li", h("details", { open }, h("summary.row", h("bdi.title.grow", song?.title ?? result.path), mark),
    h("div.row-body.faults", groups, h("p.soft.small", "From ", h("bdi", result.path)))));
}
