/* Added to a report by test_optional_browser.c. It uses the page, and notes what it sees. */
const seen = [];
addEventListener('error', event => seen.push(`error: ${event.message}`));
addEventListener('securitypolicyviolation', event =>
    seen.push(`error: blocked ${event.blockedURI}`),
);

const find = selector => document.querySelector(selector);
const findAll = selector => [...document.querySelectorAll(selector)];
const note = (name, value) => seen.push(`${name}: ${value}`);
const pressButton = name =>
    findAll('button')
        .find(button => button.textContent === name)
        .click();
const digitsIn = text => text.match(/\d[\d,]*/g).map(figure => +figure.replaceAll(',', ''));

function point(node, type, x, y, more) {
    const box = node.getBoundingClientRect();
    node.dispatchEvent(
        new PointerEvent(type, {clientX: box.left + x, clientY: box.top + y, ...more}),
    );
    return find('#tip').textContent;
}

function slideTo(stop) {
    find('input').value = stop;
    find('input').dispatchEvent(new Event('input'));
}

function pressKey(key) {
    const event = new KeyboardEvent('keydown', {key, cancelable: true});
    document.activeElement.dispatchEvent(event);
    return event.defaultPrevented;
}

function useMap(canvas) {
    const places = new Map();
    for (let y = 0; y < canvas.clientHeight; y += 11)
        for (let x = 0; x < canvas.clientWidth; x += 7)
            places.set(point(canvas, 'pointermove', x, y), [x, y]);
    [...places.keys()].slice(0, 200).forEach(text => note('tip', text));

    const atPeak = canvas.toDataURL();
    findAll('[aria-pressed]').at(-1).click();
    note('a site changes the map', canvas.toDataURL() !== atPeak);
    findAll('[aria-pressed]').at(-1).click();

    const [text, place] = [...places].findLast(
        ([each]) => each.includes('usedallocated') || each.includes('gave it'),
    );
    point(canvas, 'pointermove', ...place);
    slideTo(0);
    note('the tip follows the slider', find('#tip').textContent !== text);
    pressButton('Peak');
    point(canvas, 'click', ...place, {pointerType: 'touch'});
    note(
        'a tap shows the block',
        !find('.zoom').hidden && find('[aria-live]').textContent === text,
    );
    pressButton('Close');
    note('closing returns the focus', find('.zoom').hidden && document.activeElement === canvas);

    const visited = new Set();
    for (let i = 0; i < 12; i++)
        visited.add(pressKey('ArrowRight') && find('[aria-live]').textContent);
    note('keys step through the blocks', visited.size > 3 && pressKey(' ') && pressKey('Escape'));
}

/* Each tip must give the figures of the operation that it names. */
function useChart(chart, run) {
    let wrong = 0;
    let most = 0;
    for (let x = 50; x < chart.clientWidth; x += 0.5) {
        point(chart, 'pointermove', x, 30);
        const [operation, live] = [...find('#tip').children].map(
            line => digitsIn(line.textContent)[0],
        );
        wrong += !run.timeline.some(row => row[0] === operation && row[1] === live);
        most = Math.max(most, live);
    }
    note(
        'the chart is true and shows the peak',
        wrong === 0 && most === run.totals.peak_live_bytes,
    );
    point(chart, 'pointermove', chart.clientWidth + 200, 30, {buttons: 1});
    note('dragged past the edge', find('output').textContent);
}

function useSlider(canvas) {
    const pictures = new Set();
    let isOneMoment = true;
    for (let stop = 0; stop <= find('input').max; stop++) {
        slideTo(stop);
        pictures.add(canvas.toDataURL());
        const [operation] = digitsIn(find('output').textContent);
        isOneMoment &&= findAll('.status b').every(
            ({textContent}) =>
                digitsIn(textContent)[0] === operation ||
                (textContent.startsWith('end') && digitsIn(textContent)[0] < operation),
        );
    }
    note('the slider changes the map', pictures.size > 1);
    note('all cards show one moment', isOneMoment);
}

function useComparison() {
    const cellsOf = row =>
        [...row.cells].map(cell => (cell.querySelector('b') ?? cell).textContent);
    const rows = () => findAll('#heaps tbody tr:not(.group)').map(cellsOf);
    const asPrinted = row =>
        row
            .join(' ')
            .replaceAll(',', '')
            .replace(/\u2605 (\S+)/g, '$1*')
            .replaceAll('\u2013', '-');
    note('table', rows().map(asPrinted).join('; '));
    pressButton('8088 cycles per operation');
    note(
        'by cycles',
        rows()
            .map(([name]) => name)
            .join(' '),
    );
    note('cards follow', find('.heaps h2').textContent === rows()[0][0]);
    pressButton('peak memory held');
}

addEventListener('load', () => {
    try {
        const data = JSON.parse(find('#data').textContent).runs;
        const run = data.find(each => each.heap === find('.heaps h2')?.textContent) ?? data[0];
        note(
            'figures',
            findAll('.figure')
                .map(figure => figure.innerText.replaceAll('\n', ' '))
                .join('; '),
        );
        note('owners', find('#owners')?.textContent);
        if (data.length > 1) useComparison();
        useMap(find('canvas'));
        useChart(find('svg'), run);
        useSlider(find('canvas'));
        note('sites', find('#sites').textContent);
        note('findings', find('#findings')?.textContent);
        note(
            'fits',
            document.documentElement.scrollWidth <= innerWidth &&
                find('#sites td').clientWidth > 150,
        );
        note('dark', digitsIn(getComputedStyle(document.body).backgroundColor)[0] < 64);
        note('images', document.images.length);
        note('requests', performance.getEntriesByType('resource').length);
    } catch (error) {
        note('error', error.stack);
    }
    document.body.hidden = true;
    document.head.append(
        Object.assign(document.createElement('pre'), {textContent: seen.join('\n')}),
    );
});
