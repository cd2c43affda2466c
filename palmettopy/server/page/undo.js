// Selective undo: a step records only the values that its action changed, so undoing it keeps all unrelated edits.
//
// A step is { label, changes }, and a change is { path, before, after }, where `path` is a list of keys into the state
// and `undefined` stands for a missing key. Typing and settings are not steps. If they conflict with the step to undo,
// they are first undone as a step of their own, so Redo can always restore them.

import { state, undoHistory } from "./state.js";

const isEqual = (first, second) => JSON.stringify(first) === JSON.stringify(second);
const getValue = (path) => path.reduce((parent, key) => parent?.[key], state);

// Applies `assignments`, a list of [path, value], and returns the changes that they made.
function applyAssignments(assignments) {
  const changes = structuredClone(assignments.map(([path, after]) => ({ path, before: getValue(path), after })));
  for (const [path, value] of assignments) {
    const parent = getValue(path.slice(0, -1));
    if (value === undefined) delete parent[path.at(-1)];
    else parent[path.at(-1)] = structuredClone(value);
  }
  // Display the first model that was changed, or else any that still exists.
  const changedIds = assignments.filter(([path]) => path[0] === "models").map(([path]) => path[1]);
  state.current = [...changedIds, state.current, ...Object.keys(state.models).reverse()].find(
    (id) => id in state.models,
  );
  return changes.filter(({ before, after }) => !isEqual(before, after));
}

// Applies `assignments` as one undoable step. `label` completes "Undo …".
export function commitStep(label, assignments) {
  undoHistory.undoStack.push({ label, changes: applyAssignments(assignments) });
  undoHistory.redoStack = [];
}

// As `commitStep`, but extends the previous step if it set the same `path`, as each keystroke in a field does.
export function commitKeystroke(label, path, value) {
  const previous = undoHistory.undoStack.at(-1);
  if (previous?.label !== label || !isEqual(previous.changes[0]?.path, path)) return commitStep(label, [[path, value]]);
  applyAssignments([[path, value]]);
  previous.changes[0].after = value;
}

// Three-way merge: applies the difference from `base` to `target` to the value at `path`.
function mergeValue(path, base, target) {
  const current = getValue(path);
  if (isEqual(current, base)) return { path, value: target, hasConflict: false };
  const mergedText = path.at(-1) === "text" ? mergeLines(base, current, target) : null;
  return { path, value: mergedText ?? target, hasConflict: mergedText === null };
}

// Finds in `current` the run of lines in which `base` differs from `target`, nearest to its original position, and
// replaces it. Returns null if those lines have been edited.
function mergeLines(base, current, target) {
  const [baseLines, currentLines, targetLines] = [base, current, target].map((text) => text.split("\n"));
  const maxCommon = Math.min(baseLines.length, targetLines.length) - 1;
  let prefixLength = 0;
  while (prefixLength < maxCommon && baseLines[prefixLength] === targetLines[prefixLength]) prefixLength++;
  let suffixLength = 0;
  while (
    prefixLength + suffixLength < maxCommon &&
    baseLines.at(-1 - suffixLength) === targetLines.at(-1 - suffixLength)
  )
    suffixLength++;
  const [removed, inserted] = [baseLines, targetLines].map((lines) =>
    lines.slice(prefixLength, lines.length - suffixLength),
  );
  const [start] = [...currentLines.keys()]
    .filter((index) => removed.every((line, offset) => currentLines[index + offset] === line))
    .sort((first, second) => Math.abs(first - prefixLength) - Math.abs(second - prefixLength));
  if (start === undefined) return null;
  return [...currentLines.slice(0, start), ...inserted, ...currentLines.slice(start + removed.length)].join("\n");
}

// Returns the next undo as { label, assignments, isComplete }, or null. It is incomplete if it only reverts conflicts.
export function planUndo() {
  const step = undoHistory.undoStack.at(-1);
  if (!step) return null;
  const merges = step.changes.map(({ path, before, after }) => mergeValue(path, after, before));
  const conflicts = step.changes.filter((_, index) => merges[index].hasConflict);
  if (conflicts.length)
    return { label: "your edits", assignments: conflicts.map(({ path, after }) => [path, after]), isComplete: false };
  return { label: step.label, assignments: merges.map(({ path, value }) => [path, value]), isComplete: true };
}

export function undoStep() {
  const { label, assignments, isComplete } = planUndo();
  if (isComplete) undoHistory.undoStack.pop();
  undoHistory.redoStack.push({ label, changes: applyAssignments(assignments) });
}

// On a conflict the redone value wins. The new undo step records the value that it replaced.
export function redoStep() {
  const { label, changes } = undoHistory.redoStack.pop();
  const assignments = changes.map(({ path, before, after }) => [path, mergeValue(path, after, before).value]);
  undoHistory.undoStack.push({ label, changes: applyAssignments(assignments) });
}
