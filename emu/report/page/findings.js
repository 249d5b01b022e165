/* The checker's findings, each headed by the user's own function. */

const FREED_TITLES = {
    'use-after-move': 'moved by',
    'use-after-discard': 'discarded by',
    'use-after-unmap': 'mapped out by',
};

function findingItem(run, finding, isOpen) {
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
    const own = finding.stack[finding.own_frame];
    return html(
        finding.is_error ? 'details.error' : 'details',
        isOpen ? {open: ''} : {},
        html(
            'summary',
            !finding.is_error && html('span.faint', 'note: '),
            html('b', finding.kind),
            `: ${finding.message}`,
            !isLeak && finding.count > 1 && html('span.faint', ` (${number(finding.count)} times)`),
            own && html('div', placeHeading(run, own)),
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
                      stack(FREED_TITLES[finding.kind] ?? 'freed by', finding.freed),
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
    const errorsFirst = [...findings].sort((a, b) => b.is_error - a.is_error);
    return (
        findings.length + notes.length > 0 &&
        Object.assign(
            section(
                isComparison ? `Findings in ${heapName(run)}` : 'Findings',
                null,
                errorsFirst.map((finding, i) =>
                    findingItem(run, finding, i < 3 && finding.is_error),
                ),
                notes.map(note => html('p.faint', note)),
            ),
            {id: 'findings'},
        )
    );
}
