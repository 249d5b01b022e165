/* One run's charts and map, which follow the slider, and the block that the user has chosen. */

const mapScale = commonScale(runs.map(run => greatest(run.frames, bytesToScale)));

class View {
    constructor(run) {
        Object.assign(this, {run, sites: null, choice: null});
        this.chart = memoryChart(run);
        this.shareViews = shareViews(run);
        const bytes = Math.max(mapScale, greatest(run.frames, bytesToScale));
        this.map = new SegmentMap(this, bytes, isComparison ? 8 : 10);
        this.zoom = new SegmentMap(this, 0, 16);
        this.status = html('p.status');
        this.zoomTitle = html('div');
        this.blockText = html('div', {'aria-live': 'polite'});
        const button = (name, onclick) => html('button', {onclick}, name);
        this.zoomBox = html(
            'div.zoom',
            {hidden: ''},
            this.zoomTitle,
            this.zoom.node,
            html(
                'div.buttons',
                button('Previous', () => this.stepBlock(-1)),
                button('Next', () => this.stepBlock(1)),
                button('Close', () => this.close()),
            ),
            this.blockText,
        );
    }

    /* The choice is an address, so it stays while the blocks there come and go. */
    get chosen() {
        const {identity, offset} = this.choice ?? {};
        const segment = this.segments.find(each => identityOf(each) === identity);
        const holds = span =>
            offset >= span.offset && offset < span.offset + Math.max(1, span.size);
        return segment && {segment, span: spansOf(segment).find(holds)};
    }

    choose({segment, span}) {
        this.choice = {identity: identityOf(segment), offset: span?.offset};
        this.drawMaps();
    }

    tap(target) {
        if (!target) return;
        this.choose(target);
        tip.hide();
        this.blockText.scrollIntoView({block: 'nearest'});
    }

    close() {
        this.choice = null;
        this.drawMaps();
        this.map.node.focus({preventScroll: true});
        tip.hide();
    }

    stepIn(targets, at, step) {
        const target = targets[at < 0 ? 0 : Math.min(targets.length - 1, Math.max(0, at + step))];
        if (target) this.choose(target);
    }

    /* Each segment comes before its blocks. */
    stepBlock(step) {
        const {segment, span} = this.chosen ?? {};
        const targets = this.segments.flatMap(each => [
            {segment: each},
            ...spansOf(each)
                .filter(inside => inside.size > 0)
                .map(inside => ({segment: each, span: inside})),
        ]);
        this.stepIn(
            targets,
            targets.findIndex(each => each.segment === segment && each.span === span),
            step,
        );
    }

    stepSegment(step) {
        this.stepIn(
            this.segments.map(segment => ({segment})),
            this.segments.indexOf(this.chosen?.segment),
            step,
        );
    }

    press(event, map) {
        const stride = event.shiftKey ? 20 : 1;
        const action = {
            ArrowLeft: () => this.stepBlock(-stride),
            ArrowRight: () => this.stepBlock(stride),
            ArrowUp: () => this.stepSegment(-stride),
            ArrowDown: () => this.stepSegment(stride),
            Enter: () => this.stepBlock(0),
            ' ': () => this.stepBlock(0),
            Escape: () => this.close(),
        }[event.key];
        if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
        event.preventDefault();
        action();
        map.pointAt(this.chosen);
    }

    drawMaps() {
        const {run, chosen, sites} = this;
        this.map.draw(this.segments, sites, chosen);
        this.zoomBox.hidden = !chosen;
        if (!chosen) return;
        const [from, to] = extentOf(chosen.segment);
        this.zoom.bytes = to - from;
        this.zoomTitle.replaceChildren(html('div', describeSegment(run, chosen.segment)));
        this.blockText.replaceChildren(html('div', describeTarget(run, chosen)));
        this.blockText.classList.toggle('unseen', !chosen.span);
        this.zoom.draw([chosen.segment], sites, chosen.span && chosen);
    }

    /* `when` says which moment the frame is. */
    show(frame, when) {
        this.segments = frame.segments.filter(segment =>
            isComparison ? isToScale(segment) : isWorthShowing(segment),
        );
        [this.chart, ...this.shareViews].forEach(part => part.show(frame));
        this.status.replaceChildren(
            html('b', `${when}: `),
            describeMoment(this.run, rowOfFrame(frame)),
            frame.damage ? html('span.alarm', ` ${frame.damage}`) : '',
        );
        this.drawMaps();
    }
}
