"""The simulated orchestrator. It writes real files, really waits, and uses only the public API."""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import koperta
from koperta.demo import shop
from koperta.demo.folders import write_files

_CONFIG = {"mode": "simulated", "test_framework": "xUnit", "language": "C#"}
_ITERATIONS = 2
_CLASS_NAMES = [
    {"label": "Vat", "description": "short, and the word that the code uses"},
    {"label": "TaxCalculator", "description": "leaves room for other taxes"},
]
_FORM = {
    "questions": [{"question": "What should the tax class be called?", "options": _CLASS_NAMES}],
    "literaly": [
        {"wartosc": "14", "miejsce": "InvoicePrinter.cs:13"},
        {"wartosc": '"K7"', "miejsce": "InvoicePrinter.cs:20"},
    ],
}


class Orchestrator:
    def __init__(self, project: Path, home: Path, speed: float) -> None:
        self._project = project
        self._plan = home / "plan.md"
        self._speed = speed
        self._run = koperta.Run(home / "komunikacja")

    async def play(self) -> None:
        with suppress(koperta.Aborted, koperta.Closed):  # The run itself shows what happened.
            await self._survey()
            await self._add_tests()
            await self._refactor()
            await self._wrap_up()

    async def _pause(self, seconds: float) -> None:
        await asyncio.sleep(seconds / self._speed)

    async def _survey(self) -> None:
        stage = self._run.stage("etap0")
        task = "Simulated orchestrator: refactor the shop's invoices."
        stage.start(task, payload={"config": _CONFIG})
        # The app takes a moment to start, and the stages are to be seen before the first prompt.
        await self._pause(2.5)
        stage.progress("Read 2 files. One method does three jobs.")
        await self._pause(2)
        stage.progress("Writing the plan.")
        await self._pause(2)
        remarks: list[str] = []
        self._plan.write_text(shop.plan(remarks), "utf-8")
        text, plan = "The plan is in plan.md. May I start?", {"rodzaj": "plan"}
        while not (reply := await stage.ask_approval(text, payload=plan).wait_async()):
            remarks.append(reply.text)
            stage.progress("Revising the plan.")
            await self._pause(2)
            self._plan.write_text(shop.plan(remarks), "utf-8")
            text = "I have revised plan.md. Is it right now?"
        await self._pause(0.6)
        stage.done("Plan approved.")

    async def _add_tests(self) -> None:
        with self._run.stage("etap1") as stage:
            prepare, implement = stage.step("step1"), stage.step("step2")
            for iteration, tests in enumerate((4, 9), 1):
                loop = {"iteracje": {"biezaca": iteration, "zaplanowane": _ITERATIONS}}
                await self._pause(0.6)
                prepare.start(f"Iteration {iteration}: choose the test cases.", payload=loop)
                await self._pause(1.2)
                prepare.done("Test cases chosen.", payload=loop)
                implement.start("Write the tests.", payload=loop)
                await self._pause(1.2)
                if iteration == 2:
                    gate = _gate(7, tests) | _failures("assert", "Converts_Euro", "Rounds_Half_Up")
                    implement.fail("Two tests expect another culture's comma.", payload=gate)
                    await self._pause(2.5)
                    implement.start("Retry with the culture fixed to pl-PL.", payload=loop)
                    await self._pause(1.2)
                implement.done(f"All {tests} tests pass.", payload=loop | _gate(tests, tests))

    async def _refactor(self) -> None:
        await self._pause(0.8)
        with self._run.stage("etap2") as stage:
            await self._pause(1.2)
            text = "Before I rename things: what do these mean? A field may stay empty."
            reply = await stage.ask_input(text, payload=_FORM).wait_async()
            stage.progress(f"Noted {len(reply.values)} of 3 answers. Refactoring.")
            write_files(self._project, {shop.PRINTER: shop.NEW_PRINTER, shop.VAT: shop.NEW_VAT})
            await self._pause(1.5)
            await self._have_tests_updated(stage)
            await self._pause(1.2)
            changed = [shop.PRINTER, shop.VAT, shop.TESTS]
            result = {"rodzaj": "wynik", **_gate(9, 9)}
            ask = partial(stage.ask_approval, changed=changed, payload=result)
            text, notes = "The refactoring is done. Do you accept it?", ""
            while not (reply := await ask(text).wait_async()):
                stage.progress("Reworking the change.")
                await self._pause(2)
                notes += "".join(f"// {line}\n" for line in reply.text.splitlines())
                write_files(self._project, {shop.PRINTER: notes + shop.NEW_PRINTER})
                text = "A simulation cannot code, so I put your review in the file. Accept it now?"

    async def _have_tests_updated(self, asker: koperta.Stage) -> None:
        """Only stage 1 may touch tests, so the request goes there and back."""
        request = asker.send(
            "test.update",
            "Prt is now PrintInvoice, so two tests no longer compile.",
            type="request",
            status="blocked",
            payload={
                "cause": {"kind": "rename", "from": "Prt", "to": "PrintInvoice"},
                **_failures("compile", "Prints_Header", "Prints_Total"),
                "allowed_scope": ["rename_only"],
            },
        )
        await self._pause(1.5)
        tester = self._run.stage("etap1")
        task = tester.dispatch("task.execute", "Rename it in the tests.", corr_id=request)
        await self._pause(2)
        write_files(self._project, {shop.TESTS: shop.OLD_TESTS.replace(".Prt(", ".PrintInvoice(")})
        tester.send(
            "task.execute", "Two tests updated.", type="response", status="done", corr_id=task
        )
        await self._pause(1.2)
        asker.dispatch("stage.resume", "The tests compile again.", corr_id=request)

    async def _wrap_up(self) -> None:
        await self._pause(0.8)
        stage = self._run.stage("etap3")
        stage.start("Summarise the run.")
        await self._pause(1.2)
        summary = {"files changed": 3, "tests": "9 of 9 pass", "behaviour": "unchanged"}
        await stage.notify("The refactoring is finished.", payload=summary).wait_async()
        stage.done("The demo is over for this run. Try t for its timeline, d for your decisions.")


def _gate(passed: int, total: int) -> dict[str, Any]:
    return {
        "quality_gate": {
            "status": "passed" if passed == total else "failed",
            "build": {"wynik": "ok"},
            "testy": {"przeszlo": passed, "wszystkich": total},
        }
    }


def _failures(kind: str, *names: str) -> dict[str, Any]:
    return {
        "failing_tests": [{"test_id": f"InvoicePrinterTests.{n}", "failure": kind} for n in names]
    }
