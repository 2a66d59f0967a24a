# The paper's best: one direction alone.
model: {distances: [1], angles: [90], properties: classic}
