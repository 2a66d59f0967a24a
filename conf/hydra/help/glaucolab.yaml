template: |
  Usage: glaucolab run [GROUP=OPTION[,OPTION...]] [KEY=VALUE] [--config-dir FOLDER] [--cfg job]

  Evaluate one configuration, or a sweep of them, and record each as an MLflow run.

  Examples:
    glaucolab run experiment=quick data.path=photos
    glaucolab run descriptor=zones classifier=logistic optimizer=grid data.path=photos
    glaucolab run -m descriptor=lbp,glcm channel=red,green classifier=xgboost,svm data.path=photos

  Groups:
    descriptor   pretrained, lbp, glcm, dwt, hwt, zones, measurements, dinov2, fusion, none
    channel      red, green, blue, gray, rgb
    preprocess   none, log, equalize, clahe
    framing      auto, crop, none
    classifier   xgboost, svm, ann, logistic, random_forest, committee, anchored
    optimizer    none, grid, random, tpe, gso, gso_cuckoo
    validation   nested, paper
    experiment   quick, best, clinical, carvalho2020, raja2015, benchmark

  Keys, with their values for this command line:

  $CONFIG
  --hydra-help lists Hydra's own flags.
