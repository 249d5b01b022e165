/* The page: one run in full, or several heaps side by side, under one slider. */

const {runs} = JSON.parse(document.getElementById('data').textContent);
const isComparison = runs.length > 1;
const limits = [OPERATION, LIVE, HELD, SELECTORS].map(field =>
    greatest(runs, run => greatest(run.timeline, sample => sample[field])),
);
const mostBytes = greatest(runs, run => greatest(run.frames, bytesToScale));

const systemName = run => `${run.target === 'win16' ? 'Win16' : 'DOS'}, model ${run.model}`;
const heapName = run => run.heap ?? "the program's own";
const section = (title, aside, ...content) =>
    html('section', html('div.heading', html('h2', title), aside), ...content);
const meter = (part, whole) =>
    html('span.meter', Object.assign(html('i'), {style: `width: ${percent(part, whole)}`}));
const table = (headings, rows) =>
    html(
        'div.scroll',
        html(
            'table',
            html(
                'tr',
                headings.map(text => html('th', text)),
            ),
            rows,
        ),
    );
const chartLegend = () => legend(['live', 'live bytes'], ['held', 'memory held']);
const mapLegend = () =>
    legend(
        ['used', 'used'],
        ['overhead', 'overhead'],
        ['free', 'free'],
        ['other', 'outside the heap'],
    );

function outcome({outcome: {status, exit_code, message}}) {
    return message
        ? html('span.alarm', message)
        : status === 'exited'
          ? `exited with ${exit_code}`
          : 'finished';
}

/* One run's chart and map, which follow the slider. */
class View {
    constructor(run) {
        Object.assign(this, {run, site: null, zoomed: null});
        this.chart = new Chart(run, limits, isComparison ? 84 : 130, seek);
        this.map = new SegmentMap(run, mostBytes, isComparison ? 8 : 10, segment =>
            this.zoomTo(segment),
        );
        this.zoom = new SegmentMap(run, 0, 16);
        this.status = html('p.faint');
        this.zoomTitle = html('div');
        this.zoomBox = html(
            'div.zoom',
            {hidden: ''},
            html(
                'div.heading',
                this.zoomTitle,
                html('button', {onclick: () => this.zoomTo()}, 'Close'),
            ),
            this.zoom.node,
        );
    }

    zoomTo(segment) {
        this.zoomed = segment?.segment;
        this.show(this.frame);
        this.zoomBox.scrollIntoView({block: 'nearest'});
    }

    show(frame) {
        const {run} = this;
        this.frame = frame;
        this.chart.show(frame);
        const selectors = run.target === 'win16' ? `, ${count(frame.selectors, 'selector')}` : '';
        this.status.replaceChildren(
            `${count(frame.live_bytes, 'byte')} live in ${count(frame.live_blocks, 'block')}, ` +
                `${number(frame.held_bytes)} held${selectors}`,
            frame.damage ? html('div.alarm', frame.damage) : '',
        );
        this.map.draw(frame.segments.filter(isComparison ? isToScale : isWorthShowing), this.site);

        const zoomed = frame.segments.find(segment => segment.segment === this.zoomed);
        this.zoomBox.hidden = !zoomed;
        if (zoomed) {
            const [from, to] = extentOf(zoomed);
            this.zoom.bytes = to - from;
            this.zoomTitle.replaceChildren(...describeSegment(run, zoomed).filter(line => line));
            this.zoom.draw([zoomed], this.site);
        }
    }
}

const views = runs.map(run => new View(run));

/* The slider stops at each frame of the longest run. The other runs show their nearest frame. */
const longest = runs.reduce((a, b) => (b.totals.operations > a.totals.operations ? b : a));
const stops = longest.frames;
const slider = html('input', {
    type: 'range',
    min: 0,
    max: stops.length - 1,
    'aria-label': 'Moment of the run',
    oninput: () => moveTo(slider.valueAsNumber),
});
const position = html('output');

function nearest(frames, operation) {
    const distance = frame => Math.abs(frame.operation - operation);
    return frames.reduce((best, frame) => (distance(frame) < distance(best) ? frame : best));
}

function moveTo(index) {
    const {operation, label} = stops[index];
    slider.value = index;
    const isExact = stops[index].live_bytes === longest.totals.peak_live_bytes;
    const name = label === 'peak' && !isExact ? 'near the peak' : label;
    position.textContent = `${name ? `${name}: ` : ''}operation ${number(operation)} of ${number(limits[OPERATION])}`;
    for (const view of views) {
        const {frames} = view.run;
        view.show(
            frames.find(frame => label && frame.label === label) ?? nearest(frames, operation),
        );
    }
}

function seek(operation) {
    moveTo(stops.indexOf(nearest(stops, operation)));
}

function controls() {
    const jump = (frame, index) =>
        frame.label &&
        html(
            'button',
            {onclick: () => moveTo(index)},
            frame.label[0].toUpperCase() + frame.label.slice(1),
        );
    return html('section.controls', stops.map(jump), slider, position);
}

function figures({totals, kind, target, check}) {
    const figure = (name, value, note) =>
        html('div.figure', html('span.faint', name), html('b', value), html('span.faint', note));
    const isReplay = kind === 'replay';
    return html(
        'div.figures',
        figure(
            'Peak live bytes',
            number(totals.peak_live_bytes),
            `${number(totals.live_bytes)} at the end`,
        ),
        figure(
            'Peak memory held',
            number(totals.peak_held_bytes),
            isReplay ? `${number(totals.held_bytes)} at the end` : 'the program included',
        ),
        target === 'win16' &&
            figure(
                'Peak selectors',
                number(totals.peak_selectors),
                `${number(totals.selectors)} at the end`,
            ),
        figure('Operations', number(totals.operations), `${number(totals.failures)} refused`),
        isReplay
            ? figure(
                  '8088 cycles per operation',
                  number(totals.cycles_8088 / (totals.operations || 1)),
                  `${number(totals.instructions / (totals.operations || 1))} instructions`,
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

function siteTable(view) {
    const {sites, kind, totals} = view.run;
    const ranked = [...sites.keys()]
        .filter(i => sites[i].bytes_at_peak || sites[i].bytes_at_end)
        .sort((a, b) => sites[b].bytes_at_peak - sites[a].bytes_at_peak);
    const rows = ranked.map((index, rank) => {
        const site = sites[index];
        const callers = site.stack
            .slice(1)
            .map(place =>
                place.function && place.file ? `${place.function}:${place.line}` : placeName(place),
            );
        const select = () => {
            const isChosen = view.site !== index;
            const isSame = other =>
                other === site || (site.sizes && other.sizes[0] === site.sizes[0]);
            for (const each of views)
                each.site = isChosen ? each.run.sites.findIndex(isSame) : null;
            rows.forEach((row, i) => (row.ariaSelected = ranked[i] === view.site));
            moveTo(slider.valueAsNumber);
        };
        const row = html(
            'tr',
            {tabindex: 0, onclick: select, onkeydown: event => event.key === 'Enter' && select()},
            html(
                'td.mono',
                {title: siteLines(site).join('\n')},
                siteLines(site)[0],
                html(
                    'span.faint',
                    callers.map(caller => ` \u2190\u00A0${caller}`),
                ),
            ),
            html(
                'td',
                number(site.bytes_at_peak),
                meter(site.bytes_at_peak, sites[ranked[0]].bytes_at_peak),
            ),
            [
                percent(site.bytes_at_peak, totals.peak_live_bytes),
                number(site.blocks_at_peak),
                number(site.allocations),
                number(site.bytes_at_end),
            ].map(text => html('td', text)),
        );
        row.hidden = rank >= 12;
        return row;
    });
    const more = html(
        'button',
        {
            onclick: () => {
                rows.forEach(row => (row.hidden = false));
                more.remove();
            },
        },
        `Show all ${rows.length}`,
    );
    const what = kind === 'replay' ? 'size' : 'call site';
    return (
        rows.length > 0 &&
        section(
            `The peak by ${what}${isComparison ? `, in ${heapName(view.run)}` : ''}`,
            html('span.faint', 'Choose a row to pick out its blocks in the map'),
            table(
                [what, 'bytes at the peak', 'share', 'blocks', 'allocations', 'bytes at the end'],
                rows,
            ),
            rows.length > 12 && html('p', more),
        )
    );
}

function findingItem(finding, isOpen) {
    const stack = (title, places) =>
        places.length > 0 &&
        html(
            'div',
            html('h3.faint', title),
            html(
                'ol',
                {start: 0},
                places.map(place => html('li.mono', placeName(place))),
            ),
        );
    const isLeak = finding.kind === 'leak' || finding.kind === 'reachable';
    return html(
        finding.is_error ? 'details.error' : 'details',
        isOpen ? {open: ''} : {},
        html(
            'summary',
            html('b', finding.kind),
            `: ${finding.message}`,
            !isLeak && finding.count > 1 && html('span.faint', ` (${number(finding.count)} times)`),
        ),
        html(
            'div.stacks',
            isLeak
                ? stack('allocated by', finding.stack)
                : [
                      stack(
                          finding.instruction ? `at ${finding.instruction}` : 'at',
                          finding.stack,
                      ),
                      stack('freed by', finding.freed),
                      stack('allocated by', finding.allocated),
                  ],
        ),
    );
}

function findingList(run) {
    const {findings = [], omitted, suppressed, blind_spot} = run.check ?? {};
    const notes = [
        blind_spot,
        suppressed && `${count(suppressed, 'finding')} suppressed.`,
        omitted && `${number(omitted)} more are in the report that --json writes.`,
    ].filter(note => note);
    return (
        findings.length + notes.length > 0 &&
        Object.assign(
            section(
                isComparison ? `Findings in ${heapName(run)}` : 'Findings',
                null,
                findings.map((finding, index) =>
                    findingItem(finding, index < 3 && finding.is_error),
                ),
                notes.map(note => html('p.faint', note)),
            ),
            {id: 'findings'},
        )
    );
}

function single(view) {
    const {run} = view;
    return [
        html(
            'p.faint',
            run.kind === 'replay' &&
                `Replayed through ${run.heap ? `the ${run.heap}` : heapName(run)} heap on `,
            systemName(run),
            '; ',
            outcome(run),
        ),
        !run.sees_malloc &&
            html(
                'p.faint',
                'No map file names a known malloc, so only requests to the system count as operations.',
            ),
        figures(run),
        run.check?.errors > 0 && findingList(run),
        run.totals.operations > 0 && section('Memory over time', chartLegend(), view.chart.node),
        controls(),
        section('Segments', mapLegend(), view.status, view.map.node, view.zoomBox),
        siteTable(view),
        !run.check?.errors && findingList(run),
    ];
}

function comparison() {
    const columns = [
        ['8088 cycles per operation', ({totals}) => totals.cycles_8088 / (totals.operations || 1)],
        ['peak memory held', ({totals}) => totals.peak_held_bytes],
        ['peak live bytes', ({totals}) => totals.peak_live_bytes],
        runs.some(run => run.target === 'win16') && [
            'peak selectors',
            ({totals, target}) => (target === 'win16' ? totals.peak_selectors : null),
        ],
        ['refused', ({totals}) => totals.failures],
    ].filter(column => column);
    const rows = runs.map(run =>
        html(
            'tr',
            html(
                'td',
                html('b', heapName(run)),
                html('span.faint', ` ${systemName(run)} `),
                run.outcome.message && outcome(run),
            ),
            columns.map(([, measure]) =>
                html(
                    'td',
                    measure(run) !== null && [
                        number(measure(run)),
                        meter(measure(run), greatest(runs, measure)),
                    ],
                ),
            ),
        ),
    );
    return [
        html('p.faint', `${count(limits[OPERATION], 'operation')} through ${runs.length} heaps`),
        html('section', table(['heap', ...columns.map(([name]) => name)], rows)),
        controls(),
        html('div.heading', {style: 'margin: 12px 0 0'}, chartLegend(), mapLegend()),
        html(
            'div.heaps',
            views.map(view =>
                section(
                    heapName(view.run),
                    html('span.faint', systemName(view.run)),
                    view.chart.node,
                    view.status,
                    view.map.node,
                    view.zoomBox,
                ),
            ),
        ),
        siteTable(views[0]),
        ...runs.map(findingList),
    ];
}

function redraw() {
    views.forEach(view => view.chart.draw());
    moveTo(slider.valueAsNumber);
}

document.title = `${baseName(runs[0].input ?? '')} - emu16 report`;
fill(document.querySelector('main'), {}, [
    html('h1', runs[0].input),
    isComparison ? comparison() : single(views[0]),
]);
slider.value = Math.max(
    0,
    stops.findIndex(frame => frame.label === 'peak'),
);
redraw();
addEventListener('resize', redraw);
