/* Live bytes, memory held and selectors against the count of operations. */

const [OPERATION, LIVE, HELD, SELECTORS] = [0, 1, 2, 3];

/* A round step that cuts 0..most into about `parts`. Bytes step in powers of two. */
function tickStep(most, parts, isBytes) {
    const rough = Math.max(1, most / parts);
    if (isBytes) return 2 ** Math.ceil(Math.log2(rough));
    const power = 10 ** Math.floor(Math.log10(rough));
    return power * [1, 2, 5, 10].find(factor => factor * power >= rough);
}

class Chart {
    /* `limits` are the greatest values of all the runs, so that charts side by side compare. */
    constructor(run, limits, height, seek) {
        Object.assign(this, {run, limits, height, left: 56});
        this.cursor = svg('line', {class: 'cursor', y1: 4});
        const follow = event => {
            const x = event.clientX - this.node.getBoundingClientRect().left;
            const operation = ((x - this.left) / this.span) * limits[OPERATION];
            if (event.buttons) seek(operation);
            this.describe(event, operation);
        };
        this.node = svg('svg', {
            role: 'img',
            'aria-label': 'Live bytes, memory held and selectors over the run',
            onpointerdown: follow,
            onpointermove: follow,
            onpointerleave: showTip,
        });
    }

    x(operation) {
        return this.left + (this.span * operation) / Math.max(1, this.limits[OPERATION]);
    }

    /* A sample holds the greatest values since the one before, so each is drawn as a step. */
    path(field, y) {
        const samples = this.run.timeline;
        const isSparse = samples.length < this.span / 4;
        return samples
            .map((sample, i) => {
                const [across, down] = [
                    this.x(sample[OPERATION]).toFixed(1),
                    y(sample[field]).toFixed(1),
                ];
                return i === 0
                    ? `M${across},${down}`
                    : isSparse
                      ? `H${across}V${down}`
                      : `L${across},${down}`;
            })
            .join('');
    }

    /* Draws the grid between two heights, and returns the scale. */
    axis(most, top, bottom, parts, label) {
        const step = tickStep(most, parts, label === size);
        const y = value => bottom - ((bottom - top) * value) / Math.max(most * 1.04, step);
        for (let value = 0; y(value) >= top; value += step)
            this.node.append(
                svg('line', {
                    class: 'grid',
                    x1: this.left,
                    x2: this.left + this.span,
                    y1: y(value),
                    y2: y(value),
                }),
                svg(
                    'text',
                    {x: this.left - 6, y: y(value) + 4, 'text-anchor': 'end'},
                    label(value),
                ),
            );
        return y;
    }

    draw() {
        const {node, limits} = this;
        node.replaceChildren();
        this.span = Math.max(20, node.clientWidth - this.left - 12);
        /* Beside a large program, a small heap needs a scale of its own. */
        const isHeldApart = limits[LIVE] < limits[HELD] / 4;
        let bottom = this.height;
        const y = this.axis(
            Math.max(limits[LIVE], isHeldApart ? 0 : limits[HELD]),
            8,
            bottom,
            this.height / 28,
            size,
        );
        const live = this.path(LIVE, y);
        node.append(
            svg('path', {
                class: 'area',
                d: `${live}V${bottom}H${this.x(this.run.timeline[0][OPERATION])}`,
            }),
            svg('path', {class: 'live', d: live}),
        );
        const addPanel = (field, style, title, label) => {
            const top = bottom + 22;
            bottom = top + this.height / 4;
            const level = this.axis(limits[field], top, bottom, 2, label);
            node.append(
                svg('path', {class: style, d: this.path(field, level)}),
                svg('text', {x: this.left + 4, y: top - 4}, title),
            );
        };
        if (isHeldApart) addPanel(HELD, 'held', 'memory held', size);
        else node.append(svg('path', {class: 'held', d: this.path(HELD, y)}));
        if (this.run.target === 'win16') addPanel(SELECTORS, 'selectors', 'selectors', number);
        const step = tickStep(limits[OPERATION], this.span / 70);
        for (
            let operation = step;
            this.x(operation) < this.left + this.span - 14;
            operation += step
        )
            node.append(
                svg(
                    'text',
                    {x: this.x(operation), y: bottom + 15, 'text-anchor': 'middle'},
                    number(operation),
                ),
            );
        node.append(svg('text', {x: 0, y: bottom + 15}, 'operation'), this.cursor);
        this.cursor.setAttribute('y2', bottom);
        node.setAttribute('height', bottom + 20);
    }

    show(frame) {
        for (const end of ['x1', 'x2']) this.cursor.setAttribute(end, this.x(frame.operation));
    }

    describe(event, operation) {
        const sample = this.run.timeline.find(each => each[OPERATION] >= operation);
        showTip(
            event,
            sample && [
                html('b', `operation ${number(sample[OPERATION])}`),
                html('div', `${count(sample[LIVE], 'byte')} live, ${number(sample[HELD])} held`),
                this.run.target === 'win16' && html('div', count(sample[SELECTORS], 'selector')),
            ],
        );
    }
}
