model: {points: 10, radius: 5, method: default}
