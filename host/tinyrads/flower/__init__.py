"""Federation across hosts. Flower carries the messages; the rounds are those of one host.

    federating - pipe - app - SuperLink ... SuperNode - app - pipe - gateway - site - boards

Flower starts its app anew for each message, and a board forgets a run when its port closes.
So the two commands hold all state, and the app only relays.
"""
