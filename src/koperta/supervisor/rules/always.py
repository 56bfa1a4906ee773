from koperta.rules.always import save_always

__all__ = ["save_always"]
