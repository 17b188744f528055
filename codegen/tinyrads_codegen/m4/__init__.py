"""Cortex-M4F assembly, fitted to a network's shapes.

A kernel is a whole function, so its speed does not depend on the compiler or its flags. Three facts
about the core shape all of them:

- A load takes two cycles, but only one right after another load. So loads come in bursts.
- A multiplication and an addition take a cycle each, where the fused instruction takes three.
- A float result comes a cycle late. So no instruction uses that of the one before it.
"""
