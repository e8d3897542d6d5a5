from aliastable import Stream, Vose

loot = Vose({"diamond": 1, "coin": 2, "silver": 5, "trinket": 1, "gear": 1})
print(loot.choice())  # one label, different at each run

indices = loot.sample(10_000_000, rng=42)  # the same on any CPU and thread count
print((indices == 2).mean())  # about 0.5: silver

stream = Stream(42)  # one stream can feed many tables and threads
print(loot.choice(3, rng=stream))
