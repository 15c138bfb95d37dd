"""Drafting a project file from what a folder holds.

`contents` finds the files, and `preview` describes each as a `FoundData`. `document` then lets
`dem`, `boundary`, `pins` and `factors` write their parts in turn, each from the datasets that
are left. They judge by names (`words`) and by columns (`columns`). Factors are proposed
by `layers`, `points`, `rain` and `survey`, according to what they are made from.
"""
