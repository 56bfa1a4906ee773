"""The page: a second front end on `inbox/` and `approval/`, made for a phone.

A request passes `guard.py`, which lets only a paired device in, and then `routes.py`. Pages are
rendered here, from `templates/`. `stream.py` sends an open page those of its regions that have
changed, and the scripts in `static/` put them in place, keep typed words and report what was in
view. Whether an answer may be sent is decided in `approval/`, never in a script.
"""
