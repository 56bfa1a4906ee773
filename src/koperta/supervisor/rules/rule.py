from koperta.rules.rule import Rule

__all__ = ["Rule"]
