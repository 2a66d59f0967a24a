"""What is known of each image besides its pixels: its label, patient, eye and split.

Sheets (`cells`), `data.pattern` (`patterns`), folder and file names (`paths`) and DICOM headers
(`patients`) each make claims. One table (`facts`) weighs them, and says which it believed.
"""
