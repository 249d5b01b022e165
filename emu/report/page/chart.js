/* Figures against the count of operations. Each point is a row of the timeline. */

/* A round step that cuts 0..most into about `parts`. Bytes step in powers of two. */
function tickStep(most, parts, isBytes) {
    const rough = Math.max(1, most / parts);
    if (isBytes) return 2 ** Math.ceil(Math.log2(rough));
    const power = 10 ** Math.floor(Math.log10(rough));
    return power * [1, 2, 5, 10].find(factor => factor * power >= rough);
}

class Chart {
    /*
     * Each of `panels` has a `height`, the value `most` at its top, and `curves`: each a `style`, a
     * `value` for a row, and perhaps `isFilled` or a `peak`. `describeRow` gives the tip's figures.
     */
    constructor(run, name, panels, describeRow) {
        Object.assign(this, {run, panels, describeRow, left: 56});
        this.cursor = svg('line', {class: 'cursor', y1: 4});
        const follow = event => {
            if (event.buttons) seek(this.operationAt(event.clientX));
            tip.follow(event, point => this.describe(point));
        };
        this.node = svg('svg', {
            role: 'img',
            'aria-label': name,
            onpointerdown: event => {
                this.node.setPointerCapture(event.pointerId);
                follow(event);
            },
            onpointermove: follow,
            onpointerleave: () => tip.hide(),
        });
    }

    x(operation) {
        return this.left + (this.span * operation) / Math.max(1, lastOperation);
    }

    operationAt(x) {
        const across = x - this.node.getBoundingClientRect().left - this.left;
        return Math.min(1, Math.max(0, across / this.span)) * lastOperation;
    }

    /* A value lasts until the next operation. Where rows are left out, a line joins the others. */
    path(value, y) {
        const rows = this.run.timeline;
        const step = (row, i) => {
            const [across, down] = [this.x(row[OPERATION]).toFixed(1), y(value(row)).toFixed(1)];
            if (i === 0) return `M${across},${down}`;
            const isNext = row[OPERATION] - rows[i - 1][OPERATION] <= 1;
            return isNext ? `H${across}V${down}` : `L${across},${down}`;
        };
        return rows.map(step).join('');
    }

    /* Draws the grid between two heights, and returns the scale. */
    axis({most, isBytes}, top, bottom) {
        const step = tickStep(most, Math.max(2, (bottom - top) / 28), isBytes);
        const y = value => bottom - ((bottom - top) * value) / Math.max(most * 1.04, step);
        const [x1, x2] = [this.left, this.left + this.span];
        for (let value = 0; y(value) >= top; value += step)
            this.node.append(
                svg('line', {class: 'grid', x1, x2, y1: y(value), y2: y(value)}),
                svg(
                    'text',
                    {x: x1 - 6, y: y(value) + 4, 'text-anchor': 'end'},
                    (isBytes ? size : number)(value),
                ),
            );
        return y;
    }

    drawCurve({style, value, isFilled, peak}, y) {
        const line = this.path(value, y);
        const floor = `V${y(0)}H${this.x(this.run.timeline[0][OPERATION])}`;
        this.node.append(svg('path', {class: style, d: isFilled ? line + floor : line}));
        if (peak?.isPassing) {
            const d = `M${this.x(peak.operation)},${y(peak.after)}V${y(peak.value)}m-4,0h8`;
            this.node.append(svg('path', {class: 'spike', d}));
        }
    }

    draw() {
        const {node} = this;
        node.replaceChildren();
        this.span = Math.max(20, node.clientWidth - this.left - 12);
        let bottom = 0;
        for (const panel of this.panels) {
            const top = bottom + (panel.title ? 22 : 8);
            bottom = top + panel.height;
            const y = this.axis(panel, top, bottom);
            panel.curves.forEach(curve => this.drawCurve(curve, y));
            if (panel.title) node.append(svg('text', {x: this.left + 4, y: top - 5}, panel.title));
        }
        const step = tickStep(lastOperation, this.span / 70);
        for (let at = step; this.x(at) < this.left + this.span - 14; at += step)
            node.append(
                svg('text', {x: this.x(at), y: bottom + 15, 'text-anchor': 'middle'}, number(at)),
            );
        node.append(svg('text', {x: 0, y: bottom + 15}, 'operation'), this.cursor);
        this.cursor.setAttribute('y2', bottom);
        node.setAttribute('height', bottom + 20);
    }

    show(frame) {
        for (const end of ['x1', 'x2']) this.cursor.setAttribute(end, this.x(frame.operation));
    }

    /* Of the rows within half a pixel, the highest is the one that the eye sees. */
    describe(point) {
        const {timeline, hasRoughTimeline} = this.run;
        const operation = this.operationAt(point.x);
        const halfPixel = lastOperation / this.span / 2;
        const distance = row => Math.max(halfPixel, Math.abs(row[OPERATION] - operation));
        const {value} = this.panels[0].curves[0];
        const row =
            operation === lastOperation
                ? timeline.at(-1)
                : timeline.reduce((best, next) =>
                      (distance(next) - distance(best) || value(best) - value(next)) < 0
                          ? next
                          : best,
                  );
        const at = `operation ${number(row[OPERATION])}`;
        const title =
            row === timeline.at(-1)
                ? `the end, after ${at}`
                : hasRoughTimeline
                  ? `the most up to ${at}`
                  : `after ${at}`;
        return [html('b', title), this.describeRow(row)];
    }
}

/* In a comparison the charts share their scales, but a heap far above the rest has its own. */
function memoryChart(run) {
    const height = isComparison ? 84 : 130;
    const scaleOf = name => commonScale(runs.map(each => each.totals[name]));
    const mostOf = name => Math.max(scaleOf(name), run.totals[name]);
    const ownScale = name => (run.totals[name] > scaleOf(name) ? ', on a scale of its own' : '');
    const [mostLive, mostHeld] = [mostOf('peak_live_bytes'), mostOf('peak_held_bytes')];
    const live = [
        {style: 'area', value: row => row[LIVE], isFilled: true},
        {style: 'live', value: row => row[LIVE]},
    ];
    const held = {style: 'held', value: row => row[HELD], peak: peakOf(run, HELD)};
    const selectors = {
        style: 'selectors',
        value: row => row[SELECTORS],
        peak: peakOf(run, SELECTORS),
    };
    const heldScale = ownScale('peak_held_bytes');
    /* Beside a large program, a small heap needs a panel of its own. */
    const panels =
        mostLive < mostHeld / 4 && !isComparison
            ? [
                  {height, most: mostLive, isBytes: true, curves: live},
                  {
                      height: height / 3,
                      most: mostHeld,
                      isBytes: true,
                      curves: [held],
                      title: 'memory held',
                  },
              ]
            : [
                  {
                      height,
                      most: Math.max(mostLive, mostHeld),
                      isBytes: true,
                      curves: [...live, held],
                      title: heldScale && `bytes${heldScale}`,
                  },
              ];
    if (isWin16(run) && run.shares.length === 0)
        panels.push({
            height: height / 3,
            most: mostOf('peak_selectors'),
            curves: [selectors],
            title: `selectors${ownScale('peak_selectors')}`,
        });

    const passing = ({peak}, row, noun) =>
        peak.isPassing &&
        peak.operation === row[OPERATION] &&
        html('div', `${number(peak.value)} ${noun} during it: the peak`);
    return new Chart(run, 'Live bytes and memory held over the run', panels, row => [
        html('div', describeMoment(run, row)),
        passing(held, row, 'held'),
        passing(selectors, row, 'selectors'),
    ]);
}

const SHARE_COLOURS = 8;

/* The shares of selectors, or else of objects, the largest first. The smallest have one colour. */
function sharesOf(run, wantsSelectors) {
    return run.shares
        .map((share, i) => ({...share, value: row => row[SHARES + i]}))
        .filter(share => share.peak > 0 && (share.kind === 'selector') === wantsSelectors)
        .sort((a, b) => b.peak - a.peak)
        .map((share, rank) => ({
            ...share,
            name: wantsSelectors ? share.owner : `${share.owner}: ${share.kind}`,
            style: `share${Math.min(rank, SHARE_COLOURS - 1)}`,
        }));
}

const shareName = share => [html(`i.swatch.${share.style}`), share.name];

/* Each layer is drawn from the floor up to its top, and the lower ones then cover it. */
function shareChart(run, name, shares, most) {
    const curves = shares.map((share, i) => ({
        style: `layer ${share.style}`,
        value: row => sum(shares.slice(0, i + 1), below => below.value(row)),
        isFilled: true,
    }));
    return new Chart(run, name, [{height: 110, most, curves: curves.reverse()}], row =>
        shares
            .filter(share => share.value(row) > 0)
            .map(share => html('div', shareName(share), ` ${number(share.value(row))}`)),
    );
}
