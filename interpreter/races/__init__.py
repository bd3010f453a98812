"""Finds data races in one run, from the program's structure and not from the order that it took.

Two accesses race if they overlap, one of them writes, they are not both atomic, neither precedes
the other, and no lock keeps them apart. The algorithm is ALL-SETS (Cheng, Feng, Leiserson, Randall
and Stark, 1998): each location remembers a few earlier accesses with the locks that they held, and
each new access is compared with those. "Precedes" is decided as in SP-bags (Feng and Leiserson,
1997), by union-find over the tasks that have ended. It departs from them in five ways:

- A `sync` is a scope, and waits for the tasks of callees too. A loop, a wave and the stretch
  between two barriers are each a sync around one task for every iteration, point or work-item.
- A `par.task` follows a graph, which is not series-parallel (`dependences`).
- A location remembers an access for each op, so that every pair of lines is found (`shadow`).
- Locks may be lent to tasks, which then take second locks (`locks`).
- Storing a handle under a lock hands its buffer over, which a lockset cannot show (`handles`).

`order`, `dependences`, `locks` and `shadow` hold the state, which `detector` joins and `report`
puts into words. `machine` lets the other modules watch ops. Each op keeps its plain meaning.
"""
