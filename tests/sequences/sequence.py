"""A seeded sequence of commands on one lake, with mishaps, checked after every step."""

import random
from collections import Counter
from contextlib import suppress

from redpajama_spark import Lake, RedPajamaError, read_corpus
from redpajama_spark.lake.store import LakeStore
from tests.pipeline.helpers import Killed
from tests.sequences import checks
from tests.sequences.mishaps import FAULTS, Command, Reader, watched
from tests.sequences.model import SITES, Model, Recipe, Target, make_files, spelled

FILES = make_files()
FIRST_FILES = FILES[0], FILES[3]
STEPS = 6
# For each command: how often it is drawn, and about how many moments it has.
_COMMANDS = {
    "run": (3, 150),
    "build": (2, 70),
    "release": (2, 36),
    "remove": (5, 110),
    "gc": (2, 36),
    "export": (1, 18),
}


class Sequence:
    def __init__(self, seed, spark, lake, inputs):
        """`lake` has read `FIRST_FILES`, from the folder `inputs`."""
        self._draw, self._spark, self._lake, self._inputs = random.Random(seed), spark, lake, inputs
        self._api = Lake(lake.path, spark=spark, progress=False)
        self._model, self._tried = Model(), set(FIRST_FILES)
        for number, file in enumerate(FIRST_FILES, 1):
            self._model.files.add(file)
            self._model.versions[str(number)] = self._model.corpus(Recipe())
        self._command, self._next = Command(), Command()
        self._reader, self._state = None, self._stored_state()
        # Pages that an interrupted takedown has not reported, and whether it is known not to.
        self._unreported, self._must_report = set(), False
        self._exports, self.log = [], []

    def play(self, monkeypatch):
        with watched(monkeypatch, lambda: self._command):
            try:
                for _ in range(STEPS):
                    self._step()
                self._finish_reader()
            finally:
                if self._reader:
                    self._reader[0].finish()
            if self._state.erasing is not None:
                self._remove()
        for name, pages in self._model.versions.items():
            assert self._read(name) == checks.texts(pages)
        for name in self._state.releases:
            self._api.release(name, verify=True)

    def _step(self):
        draw = self._draw
        (name,) = draw.choices(list(_COMMANDS), [weight for weight, _ in _COMMANDS.values()])
        if self._state.erasing is not None and draw.random() < 0.7:
            name = "remove"
        fault = draw.choice(FAULTS) if draw.random() < 0.4 else None
        fault_at = draw.randrange(_COMMANDS[name][1])
        # Often early, while the command is still looking for readers.
        reader_at = draw.randrange(draw.choice([16, _COMMANDS[name][1]]))
        if self._reader and (draw.random() < 0.6 or self._reader[0].error):
            self._finish_reader()
        start_reader = None if self._reader or draw.random() < 0.6 else self._planned_reader()
        if start_reader and draw.random() < 0.3:
            start_reader()
            start_reader = None
        self._next = Command(fault, fault_at, start_reader, start_reader and reader_at)
        getattr(self, f"_{name}")()

    def _attempt(self, what, command, may_refuse=""):
        """Return the command's result, or None if it failed for a reason that the step gave."""
        self._command, self._next = self._next, Command()
        before, result, outcome = self._state, None, "done"
        try:
            result = command() or True
        except (Killed, RedPajamaError) as error:
            outcome = str(error).partition("\n")[0] or "killed"
            is_shut = before.erasing is not None and "takedown" in outcome and what[0] != "remove"
            is_excused = may_refuse and may_refuse in outcome and self._reader
            assert self._command.has_failed or is_shut or is_excused, (what, outcome)
        finally:
            self.log.append((*what, self._command.fault, self._command.moments, outcome))
            self._command = Command()
        self._state = self._stored_state()
        sources = self._lake.rows("sources")
        read = {
            s["uri"].rpartition("/")[2] for s in sources if s["batch"] <= self._state.last_batch
        }
        files = {file for file in FILES if file.name in read}
        assert self._model.files <= files <= self._tried
        self._model.files = files
        return result

    def _run(self):
        file, recipe, keep = self._draw.choice(FILES), self._recipe(), self._draw.randint(1, 3)
        self._tried.add(file)

        def run():
            # `--snapshot` confines the later stages too.
            self._api.ingest(input=self._inputs / file.name, snapshot=file.snapshot)
            self._api.run(recipe=recipe.as_given(), settings={"retention.keep_versions": keep})

        is_done = self._attempt(("run", file.name, recipe, keep), run)
        assert not is_done or file in self._model.files
        self._check(keep, recipe, is_built=is_done)

    def _build(self):
        recipe, keep = self._recipe(), self._draw.randint(1, 3)

        def build():
            self._api.annotate()
            self._api.dedup()
            self._api.build(recipe=recipe.as_given(), settings={"retention.keep_versions": keep})

        self._check(keep, recipe, is_built=self._attempt(("build", recipe, keep), build))

    def _release(self):
        name, source = f"r{len(self._state.releases)}", self._version()
        options = {"version": source, "materialize": self._draw.random() < 0.5}
        is_done = self._attempt(("release", options), lambda: self._api.release(name, **options))
        if is_done or name in self._state.releases:
            self._model.versions[name] = self._model.versions[source]
        self._check()

    def _gc(self):
        keep = self._draw.randint(1, 3)
        settings = {"retention.keep_versions": keep}
        is_done = self._attempt(("gc", keep), lambda: self._api.gc(settings=settings))
        self._check(keep)
        if is_done and not self._reader:
            assert len(self._state.builds) <= keep
            checks.check_no_unused_files(self._lake, self._state)

    def _export(self):
        name, out = self._version(), self._out()
        if self._attempt(("export", name), lambda: self._export_to(out, name)):
            assert checks.exported(out) == checks.texts(self._model.versions[name])
            # An export goes on if it cannot be recorded, and warns.
            self._exports += [] if self.log[-1][-3] else [out]
        self._check()

    def _remove(self):
        draw, removals = self._draw, self._state.removals
        paths = [draw.choice([None, 0, 1, 2, 3]) for _ in range(draw.randint(1, 2))]
        targets = {Target(draw.choice(SITES), path) for path in paths}
        urls = [spelled(draw, *t) for t in sorted(t for t in targets if t.path is not None)]
        asked = {"url": urls, "domain": sorted(t.site for t in targets if t.path is None)}
        result = self._attempt(
            ("remove", asked), lambda: self._api.remove(**asked, yes=True), "is reading this lake"
        )
        has_begun = result or self._state.removals > removals
        gone = self._model.take_down(targets) if has_begun else set()
        if result:
            checks.check_erased(self._lake, self._model, self._tried)
            reported = gone | self._unreported if self._must_report else gone
            assert len(reported) <= result.documents <= len(gone | self._unreported)
            self._check_exports_named(result, reported)
            self._unreported = set()
        else:
            self._unreported |= gone
        # Once erasing has ended, the failure may have come after the report was given up.
        is_unfinished = self._state.erasing is not None
        self._must_report = is_unfinished and (self._must_report or self._unreported == gone)
        self._check()

    def _check_exports_named(self, result, gone):
        named = {export["out"]: export for export in result.exports}
        texts = {(page.url, page.marker) for page in gone}
        for out in self._exports:
            rows = checks.exported(out).elements()
            if held := sum(any(url == u and m in text for u, m in texts) for url, text in rows):
                assert named[str(out)]["documents"] >= held

    def _check(self, keep=None, recipe=None, is_built=False):
        model, state = self._model, self._state
        known = sorted((name for name in model.versions if name.isdigit()), key=int)
        if state.builds[-1].number > int(known[-1]):
            known.append(str(int(known[-1]) + 1))
            model.versions[known[-1]] = model.corpus(recipe)
        listed = [str(build.number) for build in state.builds]
        assert listed in (known, known[-(keep or len(known)) :])
        model.versions = {name: model.versions[name] for name in [*listed, *state.releases]}
        if is_built:
            assert model.versions[listed[-1]] == model.corpus(recipe)
        if state.erasing is None:
            checks.check_versions(self._lake, state, model)
            return
        assert "remove" in self._api.status().out_of_date
        for name, pages in model.versions.items():
            with suppress(RedPajamaError):
                assert self._read(name) == checks.texts(pages)

    def _planned_reader(self):
        name, out = self._version(), self._out()
        reader = Reader(lambda: self._export_to(out, name), self._draw.randrange(12))

        def start():
            self._reader = reader, name, out, self._model.versions[name]
            reader.begin()
            self.log.append(("reader begins", name))

        return start

    def _finish_reader(self):
        if not self._reader:
            return
        (reader, name, out, pages), self._reader = self._reader, None
        reader.finish()
        self.log.append(("reader ends", name, str(reader.error)))
        if reader.error:
            # It may be refused at the start, but never fail on the way.
            assert "takedown" in str(reader.error) or "Clean-up has" in str(reader.error)
            assert not out.exists()
            return
        # If it began as a takedown ended, the model did not know of that one yet.
        staying = {p: text for p, text in pages.items() if p in self._model.documents()}
        assert checks.exported(out) == checks.texts(staying)
        self._exports.append(out)

    def _export_to(self, out, name):
        self._api.export(out=out, format="jsonl", release=name)

    def _out(self):
        return self._lake.path.parent / f"export-{self._draw.getrandbits(32)}"

    def _version(self):
        return self._draw.choice(sorted(self._model.versions))

    def _recipe(self):
        return Recipe(self._draw.choice([0, 60, 120]), self._draw.random() < 0.5)

    def _read(self, name):
        rows = read_corpus(self._spark, self._lake.path, name).collect()
        return Counter((row.url, row.text) for row in rows)

    def _stored_state(self):
        return LakeStore(self._lake.path, None).state
