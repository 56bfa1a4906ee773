"""The manual's lines for LangGraph and pydantic-ai, run against those libraries' fake models."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.commands import PATIENCE, eventually, example

import koperta
from koperta.supervisor.supervisor import Supervisor

DECISIONS = pytest.mark.parametrize(
    ("flags", "is_run", "heard"),
    [
        (["--approve"], True, "ran "),
        (["--approve", "--edit", "make lint"], True, "ran make lint"),
        (["--reject", "-m", "Not on Friday."], False, "Not on Friday."),
    ],
)


def from_the_manual(name):
    names = {}
    exec(example("reference/python.md", "python", f"def {name}("), names)
    return names[name]


@pytest.fixture
def decided(run, command):
    """Runs an agent beside a user who replies once with these flags. Returns the agent's result."""

    def play(agent, flags):
        stage = koperta.Run(run.path).stage("coder")
        with ThreadPoolExecutor() as pool:
            working = pool.submit(agent, stage)
            eventually(lambda: working.done() or Supervisor.read(run.path).queue)
            for queued in Supervisor.read(run.path).queue:
                command("reply", run.path, queued.prompt.request.id, *flags)
            return working.result(PATIENCE)

    return play


@pytest.fixture
def shell():
    def shell(command: str) -> str:
        """Run a command."""
        shell.commands.append(command)
        return f"ran {command}"

    shell.commands = []
    return shell


@DECISIONS
def test_langgraph(decided, shell, monkeypatch, flags, is_run, heard):
    pytest.importorskip("langchain")
    from langchain.agents import create_agent
    from langchain.agents.middleware import HumanInTheLoopMiddleware
    from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.memory import InMemorySaver

    class Model(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    call = {"name": "shell", "args": {"command": "make deploy"}, "id": "1"}
    agent = create_agent(
        Model(messages=iter([AIMessage("", tool_calls=[call]), AIMessage("Done.")])),
        tools=[shell],
        middleware=[HumanInTheLoopMiddleware(interrupt_on={"shell": True})],
        checkpointer=InMemorySaver(),
    )
    request, config = {"messages": [("user", "Deploy.")]}, {"configurable": {"thread_id": "1"}}
    run_supervised = from_the_manual("run_supervised")
    state = decided(lambda stage: run_supervised(agent, request, config, stage), flags)
    assert bool(shell.commands) is is_run
    assert heard in str(state["messages"][-2].content)


@DECISIONS
def test_pydantic_ai(decided, shell, flags, is_run, heard):
    pydantic_ai = pytest.importorskip("pydantic_ai")
    from pydantic_ai.models.test import TestModel

    def work(stage):
        tool = pydantic_ai.Tool(shell, requires_approval=True)
        supervised = from_the_manual("supervised")(stage)
        agent = pydantic_ai.Agent(TestModel(), tools=[tool], capabilities=[supervised])
        return agent.run_sync("Deploy.").output

    output = decided(work, flags)
    assert bool(shell.commands) is is_run
    assert heard in output
