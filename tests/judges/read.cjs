// Reads a batch of songs with one outside parser: node read.cjs PARSER
// Each line of input is {path, files}, with the files in base64. Each line of output is what the
// parser made of the file at `path`, in its own terms, or {error} if it refused the file.
const readline = require("node:readline");

const parsers = {
  "osu-parsers"() {
    const { BeatmapDecoder } = require("osu-parsers");
    const { ManiaRuleset } = require("osu-mania-stable");
    return (path, files) => {
      const decoded = new BeatmapDecoder().decodeFromBuffer(files[path], { parseStoryboard: false });
      const map = new ManiaRuleset().applyToBeatmap(decoded);
      const points = decoded.controlPoints;
      return {
        keys: map.totalColumns,
        notes: map.hitObjects.map((note) => [note.column, note.startTime, note.endTime]),
        beatLengths: points.timingPoints.map((point) => [point.startTime, point.beatLengthUnlimited]),
        speeds: points.effectPoints.map((point) => [point.startTime, point.scrollSpeedUnlimited]),
      };
    };
  },

  bms() {
    const { Compiler, Notes, Reader, Timing } = require("bms");
    const mapping = { "01": "01" };
    for (const side of "12DE") for (const key of "123456789") mapping[side + key] = side + key;
    return (path, files) => {
      const { chart } = Compiler.compile(Reader.read(files[path]), { rng: () => 1 });
      const timing = Timing.fromBMSChart(chart);
      const ms = (beat) => (beat === undefined ? null : timing.beatToSeconds(beat) * 1000);
      return {
        notes: Notes.fromBMSChart(chart, { mapping })
          .all()
          .map((n) => [n.column, ms(n.beat), ms(n.endBeat), chart.headers.get("wav" + n.keysound)]),
      };
    };
  },

  "scan-chart"() {
    const { parseChartFile, scanChartFolder } = require("scan-chart");
    return (path, files) => {
      const folder = Object.entries(files).map(([fileName, data]) => ({ fileName, data: new Uint8Array(data) }));
      const song = scanChartFolder(folder, { includeMd5: false });
      const parsed = parseChartFile(files[path], path.endsWith(".mid") ? "mid" : "chart", song);
      return {
        title: song.name,
        playable: song.playable,
        delay: song.delay,
        offset: song.chart_offset,
        issues: [
          ...song.folderIssues.map((issue) => [issue.folderIssue, issue.description]),
          ...song.metadataIssues.map((issue) => [issue.metadataIssue, issue.description]),
          ...(song.notesData?.chartIssues ?? []).map((issue) => [issue.noteIssue, issue.description]),
        ],
        tracks: parsed.trackData.map((track) => ({
          instrument: track.instrument,
          difficulty: track.difficulty,
          notes: track.noteEventGroups.flat().map((n) => [n.type, n.msTime, n.msTime + n.msLength]),
        })),
      };
    };
  },

  "@tonejs/midi"() {
    const { Midi } = require("@tonejs/midi");
    return (path, files) => {
      const midi = new Midi(files[path]);
      return {
        tracks: midi.tracks.map((track) => ({
          name: track.name,
          notes: track.notes.map((note) => ({
            pitch: note.midi,
            start: note.time * 1000,
            end: (note.time + note.duration) * 1000,
            beats: note.durationTicks / midi.header.ppq,
            velocity: Math.round(note.velocity * 127),
          })),
        })),
      };
    };
  },
};

// The parser is loaded before any song, so that a missing one is never taken for a refusal.
const read = parsers[process.argv[2]]();
readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const { path, files } = JSON.parse(line);
  for (const name in files) files[name] = Buffer.from(files[name], "base64");
  try {
    console.log(JSON.stringify(read(path, files)));
  } catch (error) {
    console.log(JSON.stringify({ error: String(error) }));
  }
});
