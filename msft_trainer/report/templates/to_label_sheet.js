// The labels given so far, where they are kept, and the sheet that is saved from them.

const sheet = JSON.parse(document.getElementById("sheet").textContent);

// Each row has a key of its own, so that two tabs do not write over each other.
const storage = {
  works: true,
  read(key) {
    try {
      return JSON.parse(localStorage.getItem(`msft-trainer:${key}`));
    } catch {
      this.works = false;
      return null;
    }
  },
  write(key, value) {
    try {
      if (value === null) localStorage.removeItem(`msft-trainer:${key}`);
      else localStorage.setItem(`msft-trainer:${key}`, JSON.stringify(value));
    } catch {
      this.works = false;
    }
  },
};

// A row that `msft fix` already has a label for is shown only to the person who gave it, who may correct it.
const rows = sheet.rows
  .map((row) => ({ ...row, label: storage.read(row.id) }))
  .filter((row) => !row.isAnswered || row.label !== null);

function setLabel(row, label) {
  row.label = label;
  storage.write(row.id, label);
}

// `msft fix` takes a change under one file name for a correction, and two names for two people.
let fileName;
function nameTheFile(name) {
  const tag = crypto.getRandomValues(new Uint32Array(1))[0].toString(36);
  fileName = name ?? `${sheet.stem}-${tag}.csv`;
  storage.write(`file:${sheet.key}`, fileName);
}
nameTheFile(storage.read(`file:${sheet.key}`));

function spelling(name) {
  return name.normalize("NFKC").toLowerCase().trim().replace(/\s+/g, " ").replace(/\.$/, "");
}

// Returns the labels in use that the task lacks.
function newLabels() {
  if (!sheet.takesNewLabels) return [];
  const known = new Set([...sheet.labels, sheet.cannotTell].map(spelling));
  const used = new Set(rows.flatMap((row) => row.label ?? []));
  return [...used].filter((name) => !known.has(spelling(name)));
}

function newLabelsFlag() {
  const quoted = (name) => (/^[\w.\/-]+$/.test(name) ? name : `'${name.replaceAll("'", `'"'"'`)}'`);
  return ["--new_labels", ...[...sheet.namedNewLabels, ...newLabels()].map(quoted)].join(" ");
}

// As `Task.cells` spells a label.
function cellsOf(label) {
  if (!Array.isArray(label)) return sheet.labelColumns.map(() => label ?? "");
  if (sheet.labelColumns.length > 1) return sheet.labelColumns.map((name) => (label.includes(name) ? "1" : "0"));
  if (sheet.delimiter && label.length) return [label.join(sheet.delimiter)];
  return [JSON.stringify(label)];
}

// As `data.formulas.with_apostrophe` keeps a spreadsheet from running a cell.
function withApostrophe(cell) {
  const isFormula = /^[\s\x1c-\x1f\x85]*[=+\-@]/.test(cell);
  const isNumber = /^\s*[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?\s*$/.test(cell);
  return isFormula && !isNumber ? `'${cell}` : cell;
}

function sheetAsCsv() {
  const header = [sheet.idColumn, ...sheet.textColumns, ...sheet.labelColumns];
  const lines = [header, ...rows.map((row) => [row.id, ...row.texts, ...cellsOf(row.label)])];
  const quoted = (cell) => `"${withApostrophe(cell).replaceAll('"', '""')}"`;
  return "\ufeff" + lines.map((cells) => cells.map(quoted).join(",") + "\n").join("");
}
