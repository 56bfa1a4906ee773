"""What a person reads before they decide.

`collect/` reads the project into the plain data of `model.py`. `pages/` lays that out, and
`saved/` keeps what the reviewer adds to it.
"""
