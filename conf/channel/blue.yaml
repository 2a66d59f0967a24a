# @package _global_
channel: blue
