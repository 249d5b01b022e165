/* The segments of one frame as bars on a common scale, laid out like the words of a paragraph. */

const [BAR, LABEL, ROW_GAP, BAR_GAP] = [22, 15, 7, 8];
const SHORT_BAR = 150; /* the most pixels for a segment that is not drawn to scale */
const LONGEST_HEADER = 40; /* a longer gap in a program's own segment is not the heap's */

const style = name => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/* A segment's blocks, holes and groups in one list, in address order. */
function spansOf(segment) {
    return (segment.spans ??= [
        ...segment.blocks.map(([offset, size, site, line, asked, pointer]) => ({
            offset,
            size,
            site,
            line,
            asked,
            pointer,
            used: size,
            free: 0,
        })),
        ...segment.holes.map(([offset, size, pointer]) => ({
            offset,
            size,
            pointer,
            used: 0,
            free: size,
            isHole: true,
        })),
        ...segment.groups.map(([offset, size, site, used, free, blocks]) => ({
            offset,
            size,
            site,
            used,
            free,
            blocks,
        })),
    ].sort((a, b) => a.offset - b.offset));
}

/* EMS and XMS handles are small numbers, which each other and a paragraph may have too. */
const identityOf = segment => `${hasHandle(segment) ? segment.kind : ''}${segment.segment}`;

/* Every Win16 data segment has a local heap, but most of them are empty. */
const hasHeap = segment =>
    segment.heap !== null && (segment.heap !== 'local' || segment.used_blocks > 0);
const isWorthShowing = segment => segment.size > 0 || segment.kind !== 'system';
const hasHandle = segment => segment.kind === 'ems' || segment.kind === 'xms';
const isAskedFor = segment => segment.kind === 'block' || hasHandle(segment);
const isToScale = segment => hasHeap(segment) || isAskedFor(segment) || segment.kind === 'mixed';

/* The bytes that a bar shows: little of a program before its heap, or of an arena's unused end. */
function extentOf(segment) {
    const spans = spansOf(segment);
    if (spans.length === 0 || !hasHeap(segment)) return [0, segment.size];
    const last = spans.at(-1);
    const start = isAskedFor(segment) ? 0 : spans[0].offset;
    const longestTail = isAskedFor(segment) ? 0x10000 : 0x2000;
    const end = last.isHole && last.size > longestTail ? last.offset : segment.size;
    const margin = Math.max(256, Math.ceil((end - start) / 16));
    return [Math.max(0, start - margin), Math.min(segment.size, end + margin)];
}

function bytesToScale(frame) {
    return frame.segments
        .filter(isToScale)
        .map(extentOf)
        .reduce((sum, [from, to]) => sum + to - from, 0);
}

/* Stretches that cover the whole segment, each with its bytes of every use. */
function stretchesOf(segment) {
    const spans = spansOf(segment);
    if (spans.length === 0) {
        const isRaw = isAskedFor(segment);
        return [
            {
                offset: 0,
                size: segment.size,
                site: segment.site,
                free: segment.free,
                used: segment.used + (isRaw ? segment.other : 0),
                other: isRaw ? 0 : segment.other,
            },
        ];
    }
    const stretches = [];
    let reach = 0;
    for (const span of [...spans, {offset: segment.size, size: 0}]) {
        const gap = span.offset - reach;
        const isOther = segment.other > 0 && (gap > LONGEST_HEADER || segment.heap === 'unknown');
        stretches.push(
            {offset: reach, size: gap, used: 0, free: 0, other: isOther ? gap : 0},
            span,
        );
        reach = span.offset + span.size;
    }
    return stretches.filter(stretch => stretch.size > 0);
}

function segmentLabels(segment) {
    const name =
        segment.count > 1
            ? `${hex(segment.segment)} +${number(segment.count - 1)}`
            : hasHandle(segment)
              ? `${segment.kind.toUpperCase()} ${segment.segment}`
              : hex(segment.segment);
    const use = hasHandle(segment)
        ? 'handle'
        : segment.kind === 'block' && segment.heap
          ? `${segment.heap} heap`
          : segment.kind;
    const share =
        hasHeap(segment) &&
        segment.heap !== 'unknown' &&
        percent(segment.used, segment.size - segment.other);
    const fullness =
        segment.kind === 'block' ? `${share} used` : `${segment.heap} heap ${share} used`;
    return [
        name,
        [
            share && `${use}, ${size(segment.size)}, ${fullness}`,
            share && `${size(segment.size)}, ${share}`,
            `${use}, ${size(segment.size)}`,
            size(segment.size),
        ].filter(label => label),
    ];
}

class SegmentMap {
    /* `rows` is how many rows `bytes` should fill. `view` hears of clicks, taps and keys. */
    constructor(view, bytes, rows) {
        Object.assign(this, {run: view.run, bytes, rows, pieces: []});
        this.node = html('canvas', {
            tabindex: 0,
            role: 'application',
            'aria-label':
                'Each segment as a bar. Left and right choose a block, up and down a segment.',
            onpointermove: event =>
                event.pointerType !== 'touch' && tip.follow(event, point => this.describe(point)),
            onpointerleave: () => tip.hide(),
            onblur: () => tip.hide(),
            onclick: event => view.tap(this.targetAt({x: event.clientX, y: event.clientY})),
            onkeydown: event => view.press(event, this),
        });
    }

    /* Cuts the bars into pieces, one for each row that a bar is on. Returns the height. */
    layOut(segments, width) {
        const scale = 2 ** Math.ceil(Math.log2(Math.max(1024, this.bytes / this.rows))) / width;
        const isCrowded = segments.length > 150;
        let [x, y] = [0, LABEL];
        const nextRow = gap => ([x, y] = [0, y + BAR + gap]);
        this.pieces = [];
        for (const segment of segments) {
            const [from, to] = extentOf(segment);
            const most = isToScale(segment) ? Infinity : SHORT_BAR;
            const length = Math.min(most, Math.max(3, Math.round((to - from) / scale)));
            const room = Math.max(length, isCrowded ? 0 : hasHandle(segment) ? 48 : 34);
            if (x > 0 && x + room > width) nextRow(ROW_GAP + LABEL);
            for (let done = 0; done < length; done += width) {
                if (done > 0) nextRow(3);
                const perPixel = (to - from) / length;
                this.pieces.push({
                    segment,
                    x,
                    y,
                    width: Math.min(width, length - done),
                    room,
                    perPixel,
                    from: from + done * perPixel,
                    isFirst: done === 0,
                    breakAt:
                        done === 0 && (from > 0 || length === most)
                            ? 8
                            : done + width >= length && to < segment.size
                              ? length - done - 8
                              : 0,
                });
            }
            x += room + (isCrowded ? 2 : BAR_GAP);
        }
        return y + BAR + 2;
    }

    /* `sites` is a set of sites to pick out, or null. `chosen` is a segment, and a span or none. */
    draw(segments, sites, chosen) {
        const {node} = this;
        const width = Math.max(20, node.clientWidth - 2);
        const height = this.layOut(segments, width);
        const ratio = Math.min(devicePixelRatio, 16000 / height);
        [node.width, node.height] = [(width + 2) * ratio, height * ratio];
        node.style.height = `${height}px`;
        const pen = node.getContext('2d');
        pen.setTransform(ratio, 0, 0, ratio, ratio, 0);
        const inks = {
            used: style('used'),
            overhead: style('overhead'),
            other: hatching(pen),
            muted: style('muted'),
            edge: style('edge'),
        };
        let stretches;
        for (const piece of this.pieces) {
            if (piece.isFirst) {
                stretches = stretchesOf(piece.segment);
                drawLabel(pen, piece, Math.min(piece.room, width));
            }
            drawPiece(pen, inks, piece, stretches, sites);
        }
        Object.assign(pen, {strokeStyle: style('alarm'), lineWidth: 2});
        for (const box of this.boxesOf(chosen))
            pen.strokeRect(box.x - 1, box.y - 2, box.width + 2, BAR + 4);
    }

    /* Where a choice lies on the canvas: one box for each row that it is on. */
    boxesOf(chosen) {
        const {offset = 0, size = Infinity} = chosen?.span ?? {};
        return this.pieces
            .filter(piece => piece.segment === chosen?.segment)
            .map(({x, y, width, from, perPixel}) => {
                const start = Math.max(0, (offset - from) / perPixel || 0);
                const end = Math.min(width, (offset + size - from) / perPixel);
                return {x: x + start, y, width: end - start};
            })
            .filter(box => box.width >= 0);
    }

    /* The segment under a point of the window, and the span that has the most of that pixel. */
    targetAt(point) {
        const box = this.node.getBoundingClientRect();
        const [across, down] = [point.x - box.left, point.y - box.top];
        const piece = this.pieces.find(
            ({x, y, width, room, isFirst}) =>
                across >= x &&
                across <= x + 1 + (isFirst ? room : width) &&
                down >= y - (isFirst ? LABEL : 0) &&
                down <= y + BAR,
        );
        if (!piece) return null;
        const from = piece.from + Math.floor(across - 1 - piece.x) * piece.perPixel;
        const cover = span =>
            Math.min(span.offset + span.size, from + piece.perPixel) - Math.max(span.offset, from);
        const spans = down < piece.y ? [] : spansOf(piece.segment).filter(span => cover(span) > 0);
        return {segment: piece.segment, span: spans.sort((a, b) => cover(b) - cover(a))[0]};
    }

    describe(point) {
        const target = this.targetAt(point);
        return target && describeTarget(this.run, target);
    }

    /* For the keyboard: scrolls the choice into the window, and puts the tip beside it. */
    pointAt(chosen) {
        const [box] = this.boxesOf(chosen);
        if (!box) return;
        const top = () => this.node.getBoundingClientRect().top + box.y;
        if (top() < 100 || top() > innerHeight - 60) scrollBy(0, top() - innerHeight / 2);
        const clientX = this.node.getBoundingClientRect().left + box.x;
        tip.follow({clientX, clientY: top() + BAR / 2}, () => describeTarget(this.run, chosen));
    }
}

function hatching(pen) {
    const tile = html('canvas', {width: 5, height: 5});
    const brush = tile.getContext('2d');
    brush.fillStyle = style('ground');
    brush.fillRect(0, 0, 5, 5);
    brush.fillStyle = style('other');
    for (let i = 0; i < 5; i++) brush.fillRect(i, 4 - i, 1, 1);
    return pen.createPattern(tile, 'repeat');
}

/* As much of the label as there is room for. */
function drawLabel(pen, {segment, x, y}, room) {
    const [name, details] = segmentLabels(segment);
    pen.font = `600 11px ${style('mono')}`;
    const taken = pen.measureText(name).width;
    if (taken > room && x > 0) return;
    pen.fillStyle = style('ink');
    pen.fillText(name, x, y - 4);
    pen.font = `11px ${getComputedStyle(document.body).fontFamily}`;
    pen.fillStyle = style('faint');
    pen.fillText(
        details.find(text => taken + 6 + pen.measureText(text).width <= room) ?? '',
        x + taken + 6,
        y - 4,
    );
}

/* Each column of pixels stacks the uses of its bytes, so that blocks too small to see still count. */
function drawPiece(pen, inks, {x, y, width, from, perPixel, breakAt}, stretches, sites) {
    const uses = ['used', 'muted', 'overhead', 'other'];
    const columns = Object.fromEntries(uses.map(use => [use, new Float32Array(width)]));
    for (const {offset, size, used, free, other = 0, site: own} of stretches) {
        const [start, end] = [(offset - from) / perPixel, (offset + size - from) / perPixel];
        const mine = columns[sites === null || sites.has(own) ? 'used' : 'muted'];
        for (let i = Math.max(0, Math.floor(start)); i < Math.min(width, end); i++) {
            const share = (Math.min(end, i + 1) - Math.max(start, i)) / size;
            mine[i] += share * used;
            columns.other[i] += share * other;
            columns.overhead[i] += share * (size - used - free - other);
        }
    }
    /* The tallest goes first, so that no seam shows between two uses. */
    for (let top = uses.length - 1; top >= 0; top--) {
        pen.fillStyle = inks[uses[top]];
        columns[uses[top]].forEach((share, i) => {
            const level =
                share && uses.reduce((sum, use, k) => sum + (k <= top ? columns[use][i] : 0), 0);
            if (level > 0) pen.fillRect(x + i, y + BAR * (1 - level), 1, BAR * level);
        });
    }
    pen.strokeStyle = inks.edge;
    pen.strokeRect(x - 0.5, y - 0.5, width + 1, BAR + 1);
    if (breakAt > 0) {
        /* A break in the bar says that it is not all there. */
        pen.clearRect(x + breakAt, y - 1, 4, BAR + 2);
        pen.fillStyle = inks.edge;
        for (const side of [-1, 4]) pen.fillRect(x + breakAt + side, y - 1, 1, BAR + 2);
    }
}

function describeSite(run, index, heading) {
    const site = run.sites[index];
    if (!site || site.sizes) return [];
    const [own, ...callers] = site.stack;
    return [
        html('div.faint', heading),
        html('div', own ? placeHeading(run, own) : 'one of the other call sites'),
        callers.map(place => html('div.mono', placeName(place))),
    ];
}

function describeSpan(run, segment, span) {
    const hasPointer = span.pointer !== undefined;
    const where = html(
        'b.mono',
        hasPointer ? farPointer(span.pointer) : address(run, segment, span.offset),
    );
    if (span.blocks !== undefined)
        return [
            html('div', where, ` ${count(span.size, 'byte')}, shown together`),
            html(
                'div',
                `${number(span.used)} used in ${count(span.blocks, 'block')}, ${number(span.free)} free`,
            ),
            describeSite(run, span.site, 'the largest was allocated by'),
        ];
    if (span.isHole)
        return html(
            'div',
            where,
            ` ${count(span.size, 'byte')}, ${hasPointer ? 'freed; the checker holds it in quarantine' : 'free'}`,
        );
    const isAsked = span.site >= 0 && span.asked !== undefined;
    return [
        html('div', where, ` ${count(isAsked ? span.asked : span.size, 'byte')}, used`),
        isAsked &&
            span.asked !== span.size &&
            html(
                'div.faint',
                `the heap gave it ${number(span.size)}${run.check ? ", with any redzone of the checker's" : ''}`,
            ),
        span.site < 0 &&
            html('div.faint', 'from no request that was seen, so not among the live bytes'),
        span.line && html('div.faint', `allocated at line ${number(span.line)} of the trace`),
        describeSite(run, span.site, 'allocated by'),
    ];
}

function describeSegment(run, segment) {
    const {kind, owner, heap, used, free, overhead, other, live_bytes, live_blocks} = segment;
    const isOne = segment.count === 1;
    const what = !isOne
        ? ` and ${count(segment.count - 1, 'small segment')} after it`
        : hasHandle(segment)
          ? ''
          : ` ${kind} segment`;
    return [
        html(
            'div',
            html(
                'b.mono',
                isOne && hasHandle(segment)
                    ? `${kind.toUpperCase()} handle ${segment.segment}`
                    : hex(segment.segment),
            ),
            `${what}, ${count(segment.size, 'byte')}`,
            owner && isOne && `, owned by ${owner}`,
        ),
        live_blocks &&
            html('div', `${count(live_bytes, 'byte')} live in ${count(live_blocks, 'block')}`),
        heap &&
            html(
                'div',
                `${heap} heap: ${number(used)} used in ${count(segment.used_blocks, 'block')}, ` +
                    `${number(free)} free (largest hole ${number(segment.largest_hole)}), ` +
                    `${number(overhead)} overhead${other ? `, ${number(other)} outside it` : ''}`,
            ),
        describeSite(run, segment.site, 'allocated by'),
    ];
}

const describeTarget = (run, {segment, span}) =>
    span ? describeSpan(run, segment, span) : describeSegment(run, segment);
