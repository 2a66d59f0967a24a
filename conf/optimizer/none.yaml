# The parameters as they are configured.
sampler: null
