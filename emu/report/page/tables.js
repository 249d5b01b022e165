/* The tables: heaps compared, the peak by call site, and shares by owner. */

function meter(part, whole) {
    const bar = html('i');
    bar.style.width = `${whole ? Math.min(100, (100 * part) / whole) : 0}%`;
    return html(part > whole ? 'span.meter.over' : 'span.meter', bar);
}

const cell = (column, ...content) => html('td', {'data-label': column.title}, content);

/* A table whose headings sort it. `rowsFor` is given a comparison of two items. */
class SortedTable {
    constructor(columns, first, direction, rowsFor) {
        Object.assign(this, {columns, column: first, direction, rowsFor});
        const sortBy = column => {
            this.direction =
                column === this.column ? -this.direction : column.isText ? 1 : direction;
            Object.assign(this, {column, isChosen: true}).render();
        };
        this.headings = columns.map(column =>
            html('th', html('button', {onclick: () => sortBy(column)}, column.title)),
        );
        this.body = html('tbody');
        this.node = html('table.wide', html('thead', html('tr', this.headings)), this.body);
    }

    /* A figure that is unknown is infinite, and comes last in either direction. */
    render() {
        const {column, direction} = this;
        const focused = document.activeElement;
        this.headings.forEach((heading, i) => {
            heading.ariaSort =
                this.columns[i] !== column ? null : direction > 0 ? 'ascending' : 'descending';
        });
        const compare = (a, b) => {
            const [x, y] = [column.value(a), column.value(b)];
            return (x === Infinity) - (y === Infinity) || direction * ((x > y) - (x < y));
        };
        this.body.replaceChildren(...this.rowsFor(compare));
        focused?.focus({preventScroll: true});
    }
}

/* ---- Heaps ---- */

const heapColumns = {
    name: {title: 'heap', value: heapName, isText: true},
    cycles: {
        title: '8088 cycles per operation',
        value: run => perOperation(run, run.totals.cycles_8088),
    },
    cycles286: {
        title: '286 cycles per operation',
        value: run => perOperation(run, run.totals.cycles_286),
    },
    memory: {
        title: 'peak memory held',
        value: run => (isMemoryPartial(run) ? Infinity : run.totals.peak_held_bytes),
        text: run => number(run.totals.peak_held_bytes) + (isMemoryPartial(run) ? '+' : ''),
    },
    fragmentation: {
        title: 'fragmentation',
        value: run =>
            isMemoryPartial(run) || run.totals.peak_held_bytes === 0
                ? Infinity
                : 100 - (100 * run.totals.peak_live_bytes) / run.totals.peak_held_bytes,
        format: value => `${number(value, 1)}%`,
    },
    selectors: {
        title: 'peak selectors',
        value: run => (isWin16(run) ? run.totals.peak_selectors : Infinity),
    },
    failed: {title: 'failed requests', value: run => run.totals.failures, isPlain: true},
};

const contenders = runs.filter(run => standing(run) === MET_EVERY_REQUEST);

function winnersOf(column) {
    const best = Math.min(...contenders.map(column.value));
    return column.isPlain || best === Infinity
        ? []
        : contenders.filter(run => column.value(run) === best);
}

function heapFigure(column, run) {
    const value = column.value(run);
    return column.text?.(run) ?? (value === Infinity ? '\u2013' : (column.format ?? number)(value));
}

function heapRow(run, columns) {
    const contends = contenders.includes(run);
    const figure = column => {
        const value = column.value(run);
        const bar = meter(value, commonScale(contenders.map(column.value)));
        bar.style.visibility = contends && value < Infinity ? '' : 'hidden';
        const text = heapFigure(column, run);
        const isBest = winnersOf(column).includes(run);
        return cell(
            column,
            isBest ? html('span.best', {title: 'the best'}, `\u2605 ${text}`) : text,
            !column.isPlain && bar,
        );
    };
    return html(
        contends ? 'tr' : 'tr.lesser',
        html(
            'td',
            html('b', heapName(run)),
            html('span.faint', ` ${systemName(run)}`),
            run.outcome.message && html('div.alarm', run.outcome.message),
        ),
        columns.slice(1).map(figure),
    );
}

/* `reorder` is told the runs in the table's order, whenever that changes. */
function heapTable(reorder) {
    const groupTitles = {
        [FAILED_SOME]: 'These failed some requests, so they did less work',
        [ENDED_EARLY]: 'These did not come to the end of the trace',
    };
    const columns = Object.values(heapColumns).filter(
        column => column !== heapColumns.selectors || runs.some(isWin16),
    );
    const table = new SortedTable(columns, heapColumns.memory, 1, compare => {
        /* Until the user chooses, a heap that did less must not lead its group for that reason. */
        const byShortfall = (a, b) =>
            table.isChosen
                ? 0
                : b.totals.operations - a.totals.operations ||
                  a.totals.failures - b.totals.failures;
        const sorted = [...runs].sort(
            (a, b) =>
                standing(a) - standing(b) ||
                byShortfall(a, b) ||
                compare(a, b) ||
                (heapName(a) < heapName(b) ? -1 : 1),
        );
        reorder(sorted);
        return sorted.flatMap((run, i) => {
            const title =
                (i === 0 || standing(sorted[i - 1]) !== standing(run)) &&
                groupTitles[standing(run)];
            const heading = title
                ? [html('tr.group', html('td', {colspan: columns.length}, title))]
                : [];
            return [...heading, heapRow(run, columns)];
        });
    });
    table.render();
    return html(
        'section',
        {id: 'heaps'},
        table.node,
        html(
            'p.faint',
            contenders.length > 0 && '\u2605 The best of the heaps that met every request. ',
            runs.some(isMemoryPartial) &&
                '+ The heap also used memory that it had at start-up, which is not counted. ',
            'Fragmentation is the share of peak memory beyond the peak of live bytes.',
        ),
    );
}

/* ---- Call sites ---- */

const SITE_FIGURES = ['bytes_at_peak', 'blocks_at_peak', 'allocations', 'bytes_at_end'];
const FIRST_ROWS = 10;

/* A tree from each allocating line out to its callers. A node has the sums of all below it. */
function siteTree(run) {
    const makeNode = (name, place) => ({
        name,
        place,
        children: new Map(),
        sites: new Set(),
        ...Object.fromEntries(SITE_FIGURES.map(figure => [figure, 0])),
    });
    const root = makeNode();
    const add = (node, index) => {
        node.sites.add(index);
        for (const figure of SITE_FIGURES) node[figure] += run.sites[index][figure];
    };
    run.sites.forEach(({sizes, stack}, index) => {
        const path = sizes
            ? [[`${number(sizes[0])} to ${number(sizes[1])} bytes`]]
            : [
                  ...stack.map(place => [placeName(place), place]),
                  [stack.length ? 'other callers' : 'other call sites'],
              ];
        let node = root;
        add(node, index);
        for (const [name, place] of path) {
            const key = `${name} ${place?.file}`;
            if (!node.children.has(key)) node.children.set(key, makeNode(name, place));
            add((node = node.children.get(key)), index);
        }
    });
    return root;
}

/* The callers that all of a node's sites share, and the branches where they part. */
function unfold(node) {
    const callers = [];
    let last = node;
    while (last.children.size === 1) {
        [last] = last.children.values();
        if (last.place) callers.push(last.name);
    }
    return {callers, branches: [...last.children.values()]};
}

/* `pick` is told the indexes of the chosen row's sites, or null. */
function siteTable(run, pick) {
    const root = siteTree(run);
    if (root.sites.size === 0) return null;
    const what = run.kind === 'replay' ? 'size' : 'call site';
    const firstSite = node => run.sites[node.sites.values().next().value];
    const columns = [
        {title: what, value: node => firstSite(node).sizes?.[0] ?? node.name, isText: true},
        {title: 'bytes at the peak', value: node => node.bytes_at_peak},
        {title: 'blocks at the peak', value: node => node.blocks_at_peak},
        {title: 'allocations', value: node => node.allocations},
        {title: 'bytes at the end', value: node => node.bytes_at_end},
    ];
    const figures = node =>
        columns
            .slice(1)
            .map((column, i) =>
                cell(
                    column,
                    number(column.value(node)),
                    i === 0 && [
                        html(
                            'span.faint.share',
                            ` ${percent(node.bytes_at_peak, root.bytes_at_peak)}`,
                        ),
                        meter(node.bytes_at_peak, root.bytes_at_peak),
                    ],
                ),
            );
    const indented = (depth, row) => (row.style.setProperty('--depth', depth), row);
    let chosen = null;

    const rowOf = (node, depth) => {
        const {callers, branches} = unfold(node);
        const choose = event => {
            if (chosen) chosen.ariaPressed = false;
            chosen = chosen === event.currentTarget ? null : event.currentTarget;
            if (chosen) chosen.ariaPressed = true;
            pick(chosen && node.sites);
        };
        const toggle = event => {
            event.currentTarget.ariaExpanded = node.isOpen = !node.isOpen;
            table.render();
        };
        /* A function that allocates for much of the program says little without its callers. */
        node.isOpen = node.bytes_at_peak > root.bytes_at_peak / (depth === 0 ? 4 : 2);
        const callee = depth === 0 && node.place && firstSite(node).callee;
        const [name, line, guess, source] = node.place
            ? placeHeading(run, node.place)
            : [node.name];
        const label = html(
            'div.site',
            branches.length > 0
                ? html('button', {
                      'aria-label': 'Callers',
                      'aria-expanded': node.isOpen,
                      onclick: toggle,
                  })
                : html('span'),
            html(
                'button',
                {'aria-pressed': false, onclick: choose},
                name,
                line,
                guess,
                callee && html('span.faint', ` calls ${callee}`),
                source,
                callers.length > 0 &&
                    html(
                        'div.mono',
                        callers.map(caller => `\u2190\u00A0${caller} `),
                    ),
            ),
        );
        return indented(depth, html('tr', html('td', label), figures(node)));
    };

    /* The rows that are left out have one row with their sums, so each level adds up. */
    const restOf = (parent, rest, depth) => {
        const showAll = () => {
            parent.showsAll = true;
            table.render();
            rest[0].row.querySelector('[aria-pressed]').focus();
        };
        const sums = SITE_FIGURES.map(figure => [figure, sum(rest, node => node[figure])]);
        const button = html('button.faint', {onclick: showAll}, `Show ${number(rest.length)} more`);
        return indented(
            depth,
            html(
                'tr',
                html('td', html('div.site', html('span'), button)),
                figures(Object.fromEntries(sums)),
            ),
        );
    };

    const rowsOf = (parent, nodes, depth, compare) => {
        const large = nodes.filter(node => node.bytes_at_peak >= root.bytes_at_peak / 100);
        const shown = table.isChosen ? FIRST_ROWS : Math.min(FIRST_ROWS, Math.max(3, large.length));
        const isWhole = parent.showsAll || nodes.length <= shown + 1;
        const rest = nodes.sort(compare).splice(isWhole ? nodes.length : shown);
        const rows = nodes.flatMap(node => [
            (node.row ??= rowOf(node, depth)),
            ...(node.isOpen ? rowsOf(node, unfold(node).branches, depth + 1, compare) : []),
        ]);
        return rest.length > 0 ? [...rows, restOf(parent, rest, depth)] : rows;
    };

    const table = new SortedTable(columns, columns[1], -1, compare => [
        ...rowsOf(root, [...root.children.values()], 0, compare),
        html('tr.group', html('td', 'in all'), figures(root)),
    ]);
    table.render();
    const title = `The peak by ${what}${isComparison ? `, in ${heapName(run)}` : ''}`;
    const hint = html('span.faint', 'Choose a row to pick out its blocks in the map');
    return Object.assign(section(title, hint, table.node), {id: 'sites'});
}

/* ---- Owners ---- */

/* A chart with a table that is its legend. Both follow the slider. */
class ShareView {
    constructor(run, noun, shares, column, peak) {
        const all = {value: row => row[column], peak};
        Object.assign(this, {run, shares: [...shares, all], cells: []});
        this.chart = shareChart(run, `${noun} by owner over the run`, shares, peak);
        const rowOf = (share, i) =>
            html(
                share === all ? 'tr.group' : 'tr',
                html('td', share === all ? 'in all' : shareName(share)),
                (this.cells[i] = html('td')),
                html('td', number(share.peak)),
                html('td', number(share.value(run.timeline.at(-1)))),
            );
        const headings = ['owner', 'now', 'its peak', 'at the end'].map(title => html('th', title));
        this.node = html(
            'div',
            html('h3', noun),
            this.chart.node,
            html('table', html('tr', headings), this.shares.map(rowOf)),
        );
    }

    show(frame) {
        const row = timelineRow(this.run, frame);
        this.chart.show(frame);
        this.shares.forEach((share, i) => (this.cells[i].textContent = number(share.value(row))));
    }
}

function shareViews(run) {
    const [selectors, objects] = [sharesOf(run, true), sharesOf(run, false)];
    return [
        selectors.length > 0 &&
            new ShareView(run, 'Selectors', selectors, SELECTORS, run.totals.peak_selectors),
        objects.length > 0 &&
            new ShareView(run, 'Windows objects', objects, OBJECTS, run.totals.peak_objects),
    ].filter(view => view);
}
