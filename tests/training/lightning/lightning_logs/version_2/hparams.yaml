layers: !!python/tuple
- 2
- 2
lr: 0.05
schedule:
  name: constant
  warmup: null
seed: 0
