// The offer to repair faults, the dialog that shows what would change, and the repaired files.

import { act, call, listed, state } from "./api.js";
import { banner, byId, counted, fill, h, icon, number, openDialog, redraw, sentence, sum, waiting } from "./dom.js";

export function showRepairs(busy, songs, unread) {
  const faults = listed("report/").flatMap((report) => report.faults);
  const [safe, unsafe] = [sum(faults, (fault) => fault.safe), sum(faults, (fault) => fault.unsafe)];
  const repaired = state.get("repaired");
  redraw(byId("repairs"), [busy, safe, unsafe, repaired, songs, unread], () => !busy && [
    unread > 0 && unreadNotice(songs, unread),
    repaired && banner("good",
      [h("p", h("strong", repaired.files > 1 ? `Repaired ${counted(repaired.files, "file")}` : ["Repaired ", h("bdi", repaired.name)])),
        h("p", "Converting uses the repaired copy. To repair your own, replace it with this download.")],
      h("a.button", { href: repaired.url, download: true }, icon("download"), "Download repaired")),
    safe + unsafe > 0 && banner("warning",
      [h("p", h("strong", `${counted(safe + unsafe, "fault")} can be repaired`)), h("p", "You see what would change before anything does.")],
      h("button", { onclick: () => reviewRepairs(safe, unsafe) }, "Review repairs")),
  ]);
}

function unreadNotice(songs, unread) {
  if (songs) return banner("note", h("p", `${counted(unread, "file")} cannot be read, and will be left out. The end of the list says why.`));
  return banner("error", [
    h("p", h("strong", "No song could be read")),
    h("p", "chartkit needs a chart, such as an .osu, .sm or .json file. Add it, or the song's whole folder."),
  ]);
}

function reviewRepairs(safe, unsafe) {
  const plan = h("div.plan");
  const risky = h("input", { type: "checkbox", onchange: showPlan });
  const apply = h("button.primary", { onclick: repair }, "Repair");
  const dialog = openDialog("Review repairs",
    h("div.dialog-body",
      h("p.soft", safe ? "Safe repairs keep every note and move none by more than 2 ms. " : "", "Your own files are not changed."),
      unsafe > 0 && h("label.check", risky, `Also repair ${counted(unsafe, "fault")} in ways that change how the chart plays`),
      plan),
    [h("button", { onclick: () => dialog.close() }, "Cancel"), apply]);
  showPlan();

  async function showPlan() {
    const asked = risky.checked;
    apply.disabled = true;
    fill(plan, waiting("Working out the changes…"));
    try {
      const files = await call("POST", "/repairs/plan", { unsafe: asked });
      if (asked !== risky.checked) return;
      const count = files.filter((file) => !file.error).length;
      const nothing = unsafe && !asked ? "None of these faults has a safe repair. Tick the box to see the others." : "Nothing would change.";
      const reports = new Map(listed("report/").map((report) => [report.path, report]));
      fill(plan, files.length ? files.map((file, at) => plannedFile(file, at === 0, reports)) : banner("note", h("p", nothing)));
      Object.assign(apply, { disabled: !count, textContent: count ? `Repair ${counted(count, "file")}` : "Repair" });
    } catch (error) {
      fill(plan, banner("error", h("p", sentence(error.message))));
    }
  }

  function repair() {
    dialog.close();
    byId("songs-title").focus();
    act("POST", "/repairs", { unsafe: risky.checked });
  }
}

function plannedFile({ path, error, fixed, diff, more_lines: moreLines }, open, reports) {
  if (error) return banner("error", h("p", sentence(error)));
  const line = (text) => {
    if (text.startsWith("@@")) return h("span.gap", `Line ${text.match(/\d+/)[0]}`);
    return h({ "+": "ins", "-": "del" }[text[0]] ?? "span", text);
  };
  const faults = reports.get(path)?.faults ?? [];
  const summary = fixed.map(({ code, title, count }) => {
    const example = faults.find((fault) => fault.code === code)?.examples.find((each) => each.fix);
    const action = example && (count > 1 ? `: for example, ${example.help}` : `: ${example.help}`);
    return h("span.facts", title, count > 1 && ` (${number(count)})`, action);
  });
  const lines = h("pre.diff", { tabindex: 0, role: "group", "aria-label": `Changes to ${path}` });
  const draw = () => fill(lines, diff.map(line), moreLines > 0 && h("span.gap", `and ${counted(moreLines, "more line")}`));
  return h("details.planned", { open, ontoggle: draw },
    h("summary", h("span.grow", h("bdi.title", path), h("span.soft.small", summary))),
    lines);
}
