// What the page shows, and what each key and button does. Users' texts are only ever set as `textContent`.

const byId = (id) => document.getElementById(id);
const typed = byId("typed");
const hasKeyboard = !matchMedia("(pointer: coarse)").matches; // On a phone, focus would cover the row with keys.
const labels = [...sheet.labels, ...newLabels()];
const changes = [];
let place = nextGap(-1); // It is `rows.length` once no row is left.
let chosen = []; // The labels of this row so far.
let highlighted = 0;
let isSaved = false;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className, dir: "auto" });
}

function say(text) {
  byId("said").textContent = text;
}

function inWords(label) {
  if (label === sheet.cannotTell) return "I cannot tell";
  const names = [label].flat().map((name) => `\u2068${name}\u2069`); // These marks keep each name's own direction.
  return names.join(", ") || "none of the labels";
}

function nextGap(after) {
  const gaps = [...rows.keys()].filter((index) => rows[index].label === null);
  return gaps.find((index) => index > after) ?? gaps[0] ?? rows.length;
}

// Returns the digits that give each label. All are equally long, and a label that is a number keeps its own.
function keysOfLabels() {
  const width = String(labels.length).length;
  const isOwnKey = (name) => /^(0|[1-9]\d*)$/.test(name) && name.length <= width;
  const taken = new Set(labels.filter(isOwnKey));
  let number = 0;
  return labels.map((name) => {
    if (isOwnKey(name)) return name.padStart(width, "0");
    do number += 1;
    while (taken.has(String(number)));
    return String(number).padStart(width, "0");
  });
}

// Returns the labels that have every typed word, with the closest first.
function found() {
  const plain = (text) => spelling(text).normalize("NFD").replace(/[\u0300-\u036f]/g, "").replace(/[_-]/g, " ");
  const query = plain(typed.value);
  if (!query) return labels;
  const keys = keysOfLabels();
  const byKey = labels.filter((_, index) => keys[index].startsWith(query));
  if (byKey.length) return byKey;
  const closeness = (name) => (spelling(name) === spelling(typed.value)) + plain(name).startsWith(query);
  const matches = labels.filter((name) => query.split(" ").every((word) => plain(name).includes(word)));
  return matches.sort((first, second) => closeness(second) - closeness(first));
}

// Showing

function showLabels() {
  const keys = keysOfLabels();
  const buttons = found().map((name, index) => {
    const button = document.createElement("button");
    button.append(element("kbd", keys[labels.indexOf(name)]), element("span", name));
    button.setAttribute("aria-pressed", chosen.includes(name));
    button.classList.toggle("found", typed.value.trim() !== "" && index === highlighted);
    button.onclick = () => choose(name);
    return button;
  });
  byId("labels").replaceChildren(...buttons);
  if (!buttons.length && !sheet.isNumber) byId("labels").append(element("p", "No label has that name.", "muted"));
  byId("confirm-text").textContent = sheet.takesSeveral && !chosen.length ? "None fits" : "Next";
}

function showRow(row) {
  const parts = [];
  row.texts.forEach((text, index) => {
    if (row.texts.length > 1) parts.push(element("h3", sheet.textColumns[index]));
    parts.push(element("div", text, "text"));
  });
  for (const [name, cell] of row.others.filter(([, cell]) => cell)) {
    const line = Object.assign(document.createElement("div"), { className: "muted" });
    line.append(element("bdi", name), ": ", element("bdi", cell));
    parts.push(line);
  }
  byId("row").replaceChildren(...parts);
  byId("row").scrollTop = 0;
  const given = row.label === null ? "" : `. Your label: ${inWords(row.label)}`;
  byId("place").textContent = `Row ${place + 1} of ${rows.length}${given}`;
}

function showProgress() {
  const left = rows.filter((row) => row.label === null).length;
  byId("left").textContent = `${left} of ${rows.length} left`;
  Object.assign(byId("progress"), { max: rows.length, value: rows.length - left });
  byId("no-storage").hidden = storage.works;
  byId("next").hidden = left > 0 && !isSaved;
  byId("next-title").textContent = left ? `Saved, with ${left} of the rows still to label` : "Every row has a label";
  byId("to-save").hidden = isSaved;
  byId("file-name").textContent = fileName;
  byId("new-labels").hidden = !newLabels().length;
  byId("flag").textContent = newLabelsFlag();
  byId("save").disabled = left === rows.length;
  byId("undo").disabled = !changes.length;
}

function goTo(index) {
  place = index;
  const row = rows[place];
  chosen = [row?.label ?? []].flat().filter((name) => name !== sheet.cannotTell);
  byId("question").hidden = byId("cannot-tell").disabled = byId("new").disabled = !row;
  byId("back").disabled = place === 0;
  byId("forward").disabled = place >= rows.length - 1;
  if (row) showRow(row);
  showProgress();
  clearTyped();
  if (byId(row ? "place" : "next").getBoundingClientRect().top < 0) scrollTo(0, 0);
  if (!row) byId("save").focus();
}

function clearTyped() {
  typed.value = "";
  highlighted = 0;
  byId("new-form").hidden = true;
  showLabels();
  if (hasKeyboard) typed.focus({ preventScroll: true });
}

// Labelling

function give(label) {
  changes.push({ place, before: rows[place].label });
  setLabel(rows[place], label);
  isSaved = false;
  say(`Row ${place + 1}: ${inWords(label)}.`);
  goTo(nextGap(place));
}

function choose(name) {
  if (!sheet.takesSeveral) return give(name);
  chosen = chosen.includes(name) ? chosen.filter((each) => each !== name) : [...chosen, name];
  clearTyped();
}

function giveTypedNumber() {
  // A comma is a decimal one unless three digits follow, as in a sheet.
  const text = spelling(typed.value).replace("\u2212", "-").replace(/,(?!\d{3}$)/, ".");
  if (/^[+-]?(\d+\.?\d*|\.\d+)$/.test(text)) give(String(Number(text)));
  else say("That is not a number. Write it like 3 or -0.25, with nothing between the thousands.");
}

function enter() {
  if (sheet.isNumber) giveTypedNumber();
  else if (typed.value.trim() && found().length) choose(found()[highlighted]);
  else if (!typed.value.trim() && sheet.takesSeveral) give(chosen);
}

function addLabel(name) {
  const isAllowed = /^[^-?[]/.test(name) && !(sheet.delimiter && name.includes(sheet.delimiter));
  if (!isAllowed) {
    const inside = sheet.delimiter ? `, or hold ${sheet.delimiter}` : "";
    return say(`A label needs a name, which may not start with -, ? or [${inside}.`);
  }
  const known = labels.find((each) => spelling(each) === spelling(name));
  if (known === undefined) labels.push(name);
  chosen = chosen.filter((each) => each !== known);
  choose(known ?? name);
  if (known === undefined) say(`${inWords(name)} is a new label, so the next command needs --new_labels.`);
}

function undo() {
  const change = changes.pop();
  setLabel(rows[change.place], change.before);
  isSaved = false;
  say(`The label of row ${change.place + 1} was undone.`);
  goTo(change.place);
}

function save() {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([sheetAsCsv()], { type: "text/csv" }));
  link.download = fileName;
  link.click();
  isSaved = true;
  showProgress();
  scrollTo(0, 0);
  if (hasKeyboard) typed.focus({ preventScroll: true });
}

function startAgain() {
  if (!confirm("Take your labels out of this browser? Sheets that you have saved stay as they are.")) return;
  for (const row of rows) setLabel(row, null);
  nameTheFile(null);
  changes.length = 0;
  isSaved = false;
  say("");
  goTo(0);
}

// Buttons and keys

byId("save").onclick = save;
byId("undo").onclick = undo;
byId("clear").onclick = startAgain;
byId("confirm").onclick = () => (sheet.isNumber ? giveTypedNumber() : give(chosen));
byId("cannot-tell").onclick = () => give(sheet.cannotTell);
byId("back").onclick = () => goTo(place - 1);
byId("forward").onclick = () => goTo(place + 1);
byId("new").onclick = () => {
  byId("new-form").hidden = false;
  byId("new-name").value = typed.value;
  byId("new-name").focus();
};
byId("new-form").onsubmit = (event) => {
  event.preventDefault();
  addLabel(byId("new-name").value.trim().replace(/\s+/g, " "));
};

typed.oninput = () => {
  const index = keysOfLabels().indexOf(typed.value);
  highlighted = 0;
  if (index >= 0) choose(labels[index]);
  else showLabels();
};

// Returns the button that a key stands for, if any.
function buttonOf(event) {
  if (event.ctrlKey || event.metaKey) return event.shiftKey ? undefined : { s: "save", z: "undo" }[event.key];
  if (typed.value || event.altKey) return undefined;
  const keys = { "?": "cannot-tell", "\u061f": "cannot-tell", ArrowLeft: "back", ArrowRight: "forward" };
  return event.key === "+" && sheet.takesNewLabels ? "new" : keys[event.key];
}

document.onkeydown = (event) => {
  if (event.isComposing) return;
  if (event.key === "Escape") return clearTyped();
  if (event.target === byId("new-name")) return;
  if (event.repeat && /^(\d|\?|\u061f|Enter)$/.test(event.key)) return event.preventDefault(); // A held key labels once.

  const button = buttonOf(event);
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (button) {
    event.preventDefault();
    byId(button).click();
  } else if (event.target !== typed) {
    if (/^\S$/u.test(event.key) && !event.ctrlKey && !event.metaKey) typed.focus();
  } else if (event.key === "Enter") {
    event.preventDefault();
    enter();
  } else if (step && typed.value && found().length) {
    event.preventDefault();
    highlighted = (highlighted + step + found().length) % found().length;
    showLabels();
  }
};

addEventListener("storage", () => {
  for (const row of rows) row.label = storage.read(row.id);
  labels.push(...newLabels().filter((name) => !labels.includes(name)));
  fileName = storage.read(`file:${sheet.key}`) ?? fileName;
  isSaved = false;
  goTo(nextGap(-1));
});
addEventListener("beforeunload", (event) => {
  if (!storage.works && !isSaved && changes.length) event.preventDefault();
});

const kept = rows.filter((row) => row.label !== null).length;
if (kept) say(`This browser had kept your labels for ${kept} of the rows.`);
goTo(place);
