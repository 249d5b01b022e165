/* The page: one run in full, or several heaps side by side, under one slider. */

const views = runs.map(run => new View(run));

/* ---- The slider ---- */

/* Heaps peak at different moments, so a comparison stops only at those that all have in common. */
const longest = runs.find(run => run.totals.operations === lastOperation);
const isCommon = ({operation}) =>
    runs.every(
        run =>
            run.totals.operations <= operation ||
            run.frames.some(frame => frame.operation === operation),
    );
const stops = longest.frames.filter(frame => !isComparison || isCommon(frame));
const hasPeak = runs.some(run => run.frames.some(frame => frame.label === 'peak'));

const slider = html('input', {
    type: 'range',
    min: 0,
    max: stops.length - 1,
    'aria-label': 'Moment of the run',
    oninput: () => moveTo(slider.valueAsNumber),
});
const position = html('output');
let showAgain;

function momentName(run, frame) {
    const isExact = frame.live_bytes === run.totals.peak_live_bytes;
    const label = frame.label === 'peak' && !isExact ? 'near the peak' : frame.label;
    return `${label ? `${label}, ` : ''}operation ${number(frame.operation)}`;
}

/* `frameOf` chooses each run's frame. */
function showMoment(index, text, frameOf) {
    slider.value = index;
    slider.ariaValueText = position.textContent = text;
    showAgain = () => {
        for (const view of views) {
            const frame = frameOf(view.run) ?? view.run.frames.at(-1);
            view.show(frame, momentName(view.run, frame));
        }
        tip.refresh();
    };
    showAgain();
}

/* A run that has ended by then shows its end, and says so. */
function moveTo(index) {
    const stop = stops[index];
    const name =
        isComparison && stop.label === 'peak'
            ? `operation ${number(stop.operation)}`
            : momentName(longest, stop);
    showMoment(index, `${name} of ${number(lastOperation)}`, run =>
        run === longest
            ? stop
            : stop.label === 'end'
              ? null
              : run.frames.find(frame => frame.operation === stop.operation),
    );
}

function nearestStop(operation) {
    const distance = frame => Math.abs(frame.operation - operation);
    return stops.indexOf(
        stops.reduce((best, frame) => (distance(frame) <= distance(best) ? frame : best)),
    );
}

function seek(operation) {
    moveTo(nearestStop(operation));
}

function moveToPeak() {
    const peakFrame = run => run.frames.find(frame => frame.label === 'peak');
    if (!isComparison) return moveTo(stops.indexOf(peakFrame(longest)));
    const operation = peakFrame(contenders[0] ?? longest)?.operation ?? 0;
    showMoment(nearestStop(operation), 'each heap at its own peak', peakFrame);
}

function controls() {
    const button = (name, onclick) => html('button', {onclick}, name);
    return html(
        'section.controls',
        button('Start', () => moveTo(0)),
        hasPeak && button('Peak', moveToPeak),
        button('End', () => moveTo(stops.length - 1)),
        slider,
        position,
    );
}

/* Each run numbers its sites in its own way, so sizes are matched by their range. */
function pickSites(run, sites) {
    const sizes = new Set([...(sites ?? [])].map(index => run.sites[index].sizes?.[0]));
    for (const view of views) {
        const own = view.run.sites;
        view.sites =
            !sites || view.run === run
                ? sites
                : new Set([...own.keys()].filter(i => own[i].sizes && sizes.has(own[i].sizes[0])));
        view.drawMaps();
    }
}

/* ---- The layout ---- */

const chartLegend = () => legend(['live', 'live bytes'], ['held', 'memory held']);
const mapLegend = () =>
    legend(
        ['used', 'used'],
        ['overhead', 'overhead'],
        ['free', 'free'],
        ['other', 'outside the heap'],
    );
const figure = (name, value, ...notes) =>
    html(
        'div.figure',
        html('span.faint', name),
        html('b', value),
        notes.map(note => note && html('div.faint', note)),
    );

function figures(run) {
    const {totals, check} = run;
    const when = ({operation, isPassing}) =>
        operation !== undefined && `${isPassing ? 'during' : 'at'} operation ${number(operation)}`;
    const atEnd = value => `${number(value)} at the end`;
    return html(
        'div.figures',
        figure(
            'Peak live bytes',
            number(totals.peak_live_bytes),
            when({operation: totals.peak_live_operation}),
            atEnd(totals.live_bytes),
        ),
        figure(
            'Peak memory held',
            number(totals.peak_held_bytes),
            when(peakOf(run, HELD)),
            atEnd(totals.held_bytes),
            run.kind === 'replay' ? 'taken after start-up' : 'the program included',
        ),
        isWin16(run) &&
            figure(
                'Peak selectors',
                number(totals.peak_selectors),
                when(peakOf(run, SELECTORS)),
                atEnd(totals.selectors),
            ),
        totals.peak_objects &&
            figure('Peak Windows objects', number(totals.peak_objects), atEnd(totals.objects)),
        figure('Operations', number(totals.operations), count(totals.failures, 'failed request')),
        run.kind === 'replay'
            ? figure(
                  '8088 cycles per operation',
                  number(perOperation(run, totals.cycles_8088), 1),
                  `${number(perOperation(run, totals.instructions), 1)} instructions`,
              )
            : figure(
                  'Instructions',
                  number(totals.instructions),
                  `${roughly(totals.cycles_8088)} cycles on an 8088`,
              ),
        check &&
            figure(
                'Errors found',
                number(check.errors),
                check.findings.length
                    ? html('a', {href: '#findings'}, 'see the findings')
                    : 'by the checker',
            ),
    );
}

function single(view) {
    const {run} = view;
    const {status, exit_code, message} = run.outcome;
    return [
        html(
            'p.faint',
            run.kind === 'replay' &&
                `Replayed through ${run.heap ? `the ${run.heap}` : heapName(run)} heap on `,
            `${systemName(run)}; `,
            message
                ? html('span.alarm', message)
                : status === 'exited'
                  ? `exited with ${exit_code}`
                  : 'finished',
        ),
        !run.sees_malloc &&
            html(
                'p.faint',
                'No malloc was found, so only requests to the system count as operations.',
            ),
        figures(run),
        run.check?.errors > 0 && findingList(run),
        run.totals.operations > 0 && section('Memory over time', chartLegend(), view.chart.node),
        controls(),
        view.shareViews.length > 0 &&
            Object.assign(
                section(
                    'By owner',
                    null,
                    html(
                        'div.pair',
                        view.shareViews.map(shares => shares.node),
                    ),
                ),
                {id: 'owners'},
            ),
        section(
            'Segments',
            mapLegend(),
            view.status,
            view.map.node,
            html(
                'p.faint',
                'Click or tap a block to inspect it, or focus the map and use the arrow keys.',
            ),
            view.zoomBox,
        ),
        siteTable(run, sites => pickSites(run, sites)),
        !run.check?.errors && findingList(run),
    ];
}

function verdict() {
    const winner = (title, column, unit) => {
        const best = winnersOf(column);
        return (
            best.length > 0 &&
            figure(title, best.map(heapName).join(', '), `${heapFigure(column, best[0])} ${unit}`)
        );
    };
    return html(
        'div.figures',
        winner('Least memory', heapColumns.memory, 'bytes at the peak'),
        winner('Fastest on an 8088', heapColumns.cycles, 'cycles per operation'),
        figure(
            'Met every request',
            `${contenders.length} of ${runs.length} heaps`,
            `in ${count(lastOperation, 'operation')}`,
        ),
    );
}

function comparison() {
    const cardOf = ({run, chart, status, map, zoomBox}) =>
        section(
            heapName(run),
            html(
                'span.faint',
                systemName(run),
                standing(run) !== MET_EVERY_REQUEST &&
                    html(
                        'span.alarm',
                        standing(run) === FAILED_SOME
                            ? ` ${count(run.totals.failures, 'failed request')}`
                            : ' ended early',
                    ),
            ),
            chart.node,
            status,
            map.node,
            zoomBox,
        );
    const cards = new Map(views.map(view => [view.run, cardOf(view)]));
    const grid = html('div.heaps');
    const example = contenders[0] ?? longest;
    return [
        verdict(),
        heapTable(sorted => grid.replaceChildren(...sorted.map(run => cards.get(run)))),
        controls(),
        html('div.heading.legends', chartLegend(), mapLegend()),
        grid,
        siteTable(example, sites => pickSites(example, sites)),
        runs.map(findingList),
    ];
}

function redraw() {
    for (const view of views) [view, ...view.shareViews].forEach(({chart}) => chart.draw());
    showAgain?.();
}

document.title = `${baseName(runs[0].input ?? '')} - emu16 report`;
fill(document.querySelector('main'), {}, [
    html('h1', runs[0].input),
    report.version === 1 &&
        html(
            'p.faint',
            `This report is from emu16 ${report.emu16}. Each point of its charts is the most since the point before.`,
        ),
    isComparison ? comparison() : single(views[0]),
]);
redraw();
hasPeak ? moveToPeak() : moveTo(stops.length - 1);

/* The width also changes when a scroll bar comes or goes. */
let drawnWidth;
new ResizeObserver(([{contentRect}]) => {
    if (contentRect.width !== drawnWidth) requestAnimationFrame(redraw);
    drawnWidth = contentRect.width;
}).observe(document.querySelector('main'));
matchMedia('(prefers-color-scheme: dark)').addEventListener('change', redraw);
