"""The loops that touch every entry of the attribute lists, or every row of a batch.

`layout` has their data and `formulas` their arithmetic. `portable.Engine` is array API code and defines the answers.
The ``*_tiles`` modules hold the same loops as plain functions, which `cpu.CpuEngine` runs through Numba and
`tiled.TiledEngine` through `cuda`. `select` picks the engine.
"""
