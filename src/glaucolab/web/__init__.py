"""The pages of `glaucolab review`, and the server behind them."""
