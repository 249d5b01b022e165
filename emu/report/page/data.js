/* The report's runs, and the figures that follow from them. */

/* The columns of a row of the timeline. The counts of the shares follow from SHARES on. */
const [OPERATION, LIVE, HELD, SELECTORS, BLOCKS, OBJECTS, SHARES] = [0, 1, 2, 3, 4, 5, 6];

/* Version 1 lacks some members, and a row of its timeline has the most since the row before. */
const upgrade = run => ({...run, source_lines: {}, shares: [], hasRoughTimeline: true});

const report = JSON.parse(document.getElementById('data').textContent);
const runs = report.version === 1 ? report.runs.map(upgrade) : report.runs;
const isComparison = runs.length > 1;
const lastOperation = greatest(runs, run => run.totals.operations);

const isWin16 = run => run.target === 'win16';
const systemName = run => `${isWin16(run) ? 'Win16' : 'DOS'}, model ${run.model}`;
const heapName = run => run.heap ?? "the program's own";
const perOperation = (run, amount) => amount / (run.totals.operations || 1);

/* A heap may also use memory that it had at start-up, which is not counted as taken. */
const isMemoryPartial = ({totals}) => totals.peak_live_bytes > totals.peak_held_bytes;

const [MET_EVERY_REQUEST, FAILED_SOME, ENDED_EARLY] = [0, 1, 2];
const standing = run =>
    run.outcome.message || run.totals.operations < lastOperation
        ? ENDED_EARLY
        : run.totals.failures > 0
          ? FAILED_SOME
          : MET_EVERY_REQUEST;

/* The end of a scale for these values, which leaves out any that are far above the rest. */
function commonScale(values) {
    const sorted = values.filter(value => value > 0 && value < Infinity).sort((a, b) => a - b);
    const limit = 3 * sorted[Math.floor(sorted.length / 2)];
    return sorted.findLast(value => value <= limit) ?? 0;
}

/* The figures of one moment, in the same words wherever they are shown. */
function describeMoment(run, [, live, held, selectors, blocks, objects]) {
    return [
        `${count(live, 'byte')} live${blocks === undefined ? '' : ` in ${count(blocks, 'block')}`}`,
        `${number(held)} held`,
        isWin16(run) && count(selectors, 'selector'),
        run.totals.peak_objects && count(objects, 'object'),
    ]
        .filter(part => part)
        .join(', ');
}

const rowOfFrame = frame => [
    frame.operation,
    frame.live_bytes,
    frame.held_bytes,
    frame.selectors,
    frame.live_blocks,
    frame.objects,
];

/* The timeline has a row for each frame, and its last row is the end. */
const timelineRow = (run, frame) =>
    frame.label === 'end'
        ? run.timeline.at(-1)
        : run.timeline.find(row => row[OPERATION] === frame.operation);

/* The peak of held bytes or of selectors, and whether it came and went inside one operation. */
function peakOf(run, column) {
    const {totals, timeline} = run;
    const [value, operation] =
        column === HELD
            ? [totals.peak_held_bytes, totals.peak_held_operation]
            : [totals.peak_selectors, totals.peak_selectors_operation];
    const rows = timeline.filter(row => row[OPERATION] === operation);
    const isPassing = rows.length > 0 && rows.every(row => row[column] < value);
    return {value, operation, isPassing, after: rows[0]?.[column]};
}
