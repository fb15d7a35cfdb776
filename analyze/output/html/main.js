// Builds the page, leaving out the sections that this run has nothing for.

function addAbout() {
    for (const [title, settings] of Object.entries(
             {'Metadata' : report.metadata, 'Platform' : report.platform})) {
        if (settings.length > 0)
            byId('about').append(element(
                'details', 'card', element('summary', '', `${title} (${settings.length})`),
                detailList(settings.map(setting => [setting.key, setting.value]), 'settings')));
    }
}

function addThemeSwitch() {
    const preference = matchMedia('(prefers-color-scheme: dark)');
    /** @param {boolean} isDark */
    function apply(isDark) {
        document.documentElement.classList.toggle('dark', isDark);
        byId('theme').textContent = isDark ? 'Light' : 'Dark';
        drawSteps();
        drawTimeline();
    }
    byId('theme').addEventListener(
        'click', () => apply(!document.documentElement.classList.contains('dark')));
    preference.addEventListener('change', () => apply(preference.matches));
    apply(preference.matches);
}

function addSections() {
    /** @type {[string, boolean, () => void][]} */
    const sections = [
        [ 'problems', true, addProblems ],
        [ 'steps', Boolean(report.loop), addSteps ],
        [
            'timeline', report.totals.some(Boolean) || report.lanes.length + report.maps.length > 0,
            addTimeline
        ],
        [ 'allocations', report.allocations.length > 0, addAllocations ],
        [ 'residency', report.allocations.some(row => row.residency), addResidency ],
        [ 'regions', report.regions.some(row => row.name !== '(no region)'), addRegions ],
        [ 'kernels', report.kernels.some(row => row.name !== '(no kernel)'), addKernels ],
        [ 'stacks', report.stacks.some(row => row.frames?.length), addStacks ],
        [ 'ranks', report.allocations.some(row => row.spread), addRanks ],
        [ 'about', report.metadata.length + report.platform.length > 0, addAbout ],
    ];
    for (const [id, hasContent, add] of sections) {
        byId(id).hidden = !hasContent;
        if (!hasContent)
            continue;
        const link = element('a', '', byId(id).querySelector('h2')?.textContent ?? id);
        link.href = `#${id}`;
        byId('sections').append(link);
        add();
    }
}

document.title = `${report.program} · umprof`;
byId('program').textContent = report.program;
byId('run-line').textContent = report.runLine;
byId('footer').textContent = `Unified Memory report by umprof ${report.version}. A dash (${
    NOT_MEASURED}) is a figure that was not measured.`;
addBanners();
addTotals();
addSections();
addThemeSwitch();
