# @package _global_
channel: green
