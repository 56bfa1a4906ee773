"""The names of those of Claude Code's tools that get a prompt of their own kind."""

QUESTIONS_TOOL = "AskUserQuestion"
PLAN_TOOL = "ExitPlanMode"
SHELL_TOOLS = ("Bash", "PowerShell")
