// The form that chooses a game and the options, and starts a conversion.

import { act, listed, state } from "./api.js";
import { byId, capitalised, counted, fill, h, sentence } from "./dom.js";

const GAMES_IN_VIEW = 6;
const form = byId("convert");
const dialog = byId("options");

let games = [];
let options = [];
let readingBefore = "";

export function gameName(name) {
  return games.find((game) => game.name === name)?.title ?? "your game";
}

export function setUpGames(choices) {
  ({ games, options } = choices);
  fill(byId("games"), games.slice(0, GAMES_IN_VIEW).map(gameChoice));
  fill(byId("other-games").lastElementChild, games.slice(GAMES_IN_VIEW).map(gameChoice));
  const groups = [...Map.groupBy(options, (option) => option.group)];
  fill(byId("option-groups"), groups.map(([name, members]) => h("fieldset", h("legend", name), members.map(optionField))));
  restoreForm();
  form.addEventListener("change", formChanged);
  form.addEventListener("invalid", () => dialog.open || openOptions(), true);
  byId("show-options").addEventListener("click", openOptions);
  byId("reset-options").addEventListener("click", resetOptions);
  byId("close-options").addEventListener("click", () => form.reportValidity() && dialog.close());
  dialog.addEventListener("close", () => {
    if (JSON.stringify(values(true)) !== readingBefore) act("PUT", "/reading", values(true));
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (dialog.open) dialog.close();
    else if (!form.elements.game.value) form.elements.game[0].focus();
    else if (!whyNotYet()) act("POST", "/conversion", { game: form.elements.game.value, options: values(false) });
  });
}

function openOptions() {
  readingBefore = JSON.stringify(values(true));
  dialog.showModal();
}

export function showGames() {
  const count = readableSongs();
  const changed = Object.keys({ ...values(true), ...values(false) }).length;
  byId("start").textContent = count > 1 ? `Convert ${counted(count, "song")}` : "Convert";
  byId("start").ariaDisabled = Boolean(whyNotYet());
  byId("start-hint").textContent = whyNotYet() || `For ${gameName(form.elements.game.value)}`;
  Object.assign(byId("options-changed"), { hidden: !changed, textContent: `${changed} changed` });
}

const readableSongs = () => listed("song/").filter((song) => !song.error).length;

function whyNotYet() {
  if (state.has("job")) return "Wait until your songs have been checked.";
  if (!readableSongs()) return "Add a song that chartkit can read.";
  return form.elements.game.value ? "" : "Choose a game first.";
}

function gameChoice({ name, title, detail }) {
  return h("label.game",
    h("input", { type: "radio", name: "game", value: name }),
    h("span", h("strong", title), " ", h("span.soft.small", detail)));
}

const isNumber = (type) => /^(int|float)/.test(type);

function optionField({ name, label, help, type, choices, default: usual }) {
  const shared = { name, id: `option-${name}`, "aria-describedby": `help-${name}` };
  let control;
  if (type === "choice") {
    const all = usual === null ? ["", ...choices] : choices;
    control = h("select", shared, all.map((value) => h("option", { value, selected: value === usual }, capitalised(value || "automatic"))));
  } else if (type === "boolean") {
    control = h("input", { ...shared, type: "checkbox", checked: usual });
  } else {
    const kind = isNumber(type) ? { type: "number", step: type === "float" ? "any" : 1 } : { type: "text" };
    control = h("input", { ...shared, ...kind, placeholder: usual, autocomplete: "off" });
  }
  const words = sentence(help.replace(/`(.*?)`/g, (_, value) => `“${value.startsWith("-") ? value : capitalised(value)}”`));
  return h("div.option", h("label", { for: shared.id }, label), control, h("p.soft.small", { id: `help-${name}` }, words));
}

/** The options that differ from their defaults: those for reading songs, or else the others. */
function values(reading) {
  const chosen = {};
  for (const { name, type, repeatable, default: usual } of options.filter((each) => Boolean(each.reading) === reading)) {
    const { value, checked } = form.elements[name];
    let given = value.trim();
    if (type === "boolean") given = checked;
    else if (!given) continue;
    else if (isNumber(type)) given = Number(given);
    else if (repeatable) given = given.split(/,\s+/); // "1,2" may be a decimal.
    if (given !== usual) chosen[name] = given;
  }
  return chosen;
}

/** Put every option back to its default, and keep the game. */
export function resetOptions() {
  const game = form.elements.game.value;
  form.reset();
  form.elements.game.value = game;
  formChanged();
}

function formChanged() {
  sessionStorage.setItem("form", JSON.stringify([...new FormData(form)]));
  showGames();
}

function restoreForm() {
  for (const [name, value] of JSON.parse(sessionStorage.getItem("form")) ?? []) {
    const field = form.elements[name];
    if (field?.type === "checkbox") field.checked = true;
    else if (field) field.value = value;
  }
  byId("other-games").open = Boolean(byId("other-games").querySelector(":checked"));
}
