model: {distances: [1], angles: [0, 45, 90, 135], properties: classic}
