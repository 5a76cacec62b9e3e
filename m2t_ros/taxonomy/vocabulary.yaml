# The category taxonomy: what the mapper detects, and what the nouns of a question mean. It is model-written general
# knowledge. The order of `detected` is the order of the detector's scores.
#
# Keys for perception:
#   size       typical length, width and height in metres
#   spread     the factor by which an ordinary instance may differ from `size`; the default is 1.6
#   stands     floor: extends down to the floor; wall: is mounted flat on a wall; omitted: no constraint
#   family     categories that the detector confuses pool their scores under this name
#   also       additional text prompts for the detector and the classifier
#   has        labels that the detector assigns to parts of this category
#   fitted     built-in furniture, which runs along walls and around corners
#   role       structure: never an object; part: belongs to another object; passing: dynamic, such as a person
#
# Keys for language:
#   noun       the category's main noun, if it differs from its name; "" if it is parsed like an unlisted noun
#   synonyms   other nouns for the same category
#   is_a       hypernyms. A compound is also a hyponym of its head: an office chair is a chair
#   similar    categories that people and detectors confuse with this one; the relation is symmetric
#   abstract   a superordinate term, such as furniture, which is never the label of an object
#   component  a part of another object, such as a handle

detected:
  # Seats
  chair: {
    size: [0.52, 0.5, 0.85], spread: 1.25, stands: floor, also: [dining chair, office chair], has: [pillow],
    is_a: [seat], similar: [stool, ottoman]}
  armchair: {
    size: [0.8, 0.75, 0.88], spread: 1.25, stands: floor, family: chair,
    synonyms: [sofa chair, easy chair, lounge chair, recliner], is_a: [chair], similar: [sofa]}
  stool: {
    size: [0.38, 0.38, 0.55], spread: 1.4, stands: floor, also: [bar stool], has: [pillow],
    is_a: [seat], similar: [ottoman]}
  sofa: {
    size: [2.0, 0.92, 0.82], spread: 1.35, stands: floor, also: [couch],
    synonyms: [couch, settee, loveseat, sectional], is_a: [seat], similar: [bench]}
  bench: {size: [1.3, 0.42, 0.5], spread: 1.5, stands: floor, is_a: [seat]}
  ottoman: {size: [0.65, 0.55, 0.42], spread: 1.4, stands: floor, synonyms: [footstool, pouf, footrest], is_a: [seat]}
  wheelchair: {size: [1.0, 0.65, 0.92], spread: 1.2, stands: floor, noun: ""}

  # Tables and beds
  table: {
    size: [1.4, 0.85, 0.74], spread: 1.8, stands: floor, also: [dining table, side table],
    is_a: [furniture], similar: [desk]}
  desk: {size: [1.4, 0.7, 0.75], spread: 1.5, stands: floor, family: table, is_a: [furniture]}
  coffee table: {size: [1.05, 0.65, 0.43], spread: 1.4, stands: floor, family: table, similar: [side table]}
  foosball table: {
    size: [1.4, 0.8, 0.9], spread: 1.25, stands: floor,
    synonyms: [table football, football table, foosball]}
  pool table: {size: [2.4, 1.35, 0.8], spread: 1.2, stands: floor, synonyms: [billiard table]}
  counter: {
    size: [2.0, 0.62, 0.1], spread: 2, also: [kitchen countertop], fitted: true,
    synonyms: [countertop, worktop], similar: [bathroom vanity]}
  bed: {size: [2.05, 1.5, 0.8], spread: 1.5, stands: floor, is_a: [furniture], similar: [mattress]}
  crib: {size: [1.3, 0.7, 0.95], spread: 1.2, stands: floor, synonyms: [cot], is_a: [furniture]}

  # Storage
  cabinet: {
    size: [1.1, 0.5, 0.9], spread: 2.4, also: [kitchen cabinet, cupboard, filing cabinet], fitted: true,
    synonyms: [cupboard], is_a: [furniture], similar: [sideboard, dresser, tv stand, wardrobe]}
  sideboard: {
    size: [1.5, 0.45, 0.65], spread: 1.5, stands: floor, family: cabinet, also: [tv stand], fitted: true,
    synonyms: [credenza, buffet], is_a: [cabinet], similar: [dresser, tv stand]}
  dresser: {
    size: [1.0, 0.48, 0.9], spread: 1.5, stands: floor, family: cabinet, also: [chest of drawers], fitted: true,
    synonyms: [chest of drawers, bureau], is_a: [furniture], similar: [tv stand]}
  nightstand: {
    size: [0.48, 0.42, 0.55], spread: 1.3, stands: floor, family: cabinet,
    synonyms: [bedside table, night table, bedside cabinet], is_a: [furniture], similar: [side table]}
  wardrobe: {
    size: [1.3, 0.6, 2.05], spread: 1.5, stands: floor, family: cabinet, fitted: true,
    synonyms: [closet, wardrobe closet, armoire], is_a: [furniture]}
  shelf: {
    size: [1.0, 0.32, 0.7], spread: 3, fitted: true,
    synonyms: [shelving, shelving unit, shelve], is_a: [furniture], similar: [rack]}
  bookshelf: {
    size: [0.95, 0.33, 1.7], spread: 1.7, stands: floor, family: shelf, fitted: true,
    synonyms: [bookcase], is_a: [shelf]}
  coat rack: {size: [0.5, 0.5, 1.75], stands: floor, synonyms: [coat stand]}
  box: {
    size: [0.38, 0.3, 0.25], spread: 2.2, also: [cardboard box],
    is_a: [container], similar: [food container, crate]}
  crate: {size: [0.5, 0.36, 0.26], family: box, also: [plastic crate], is_a: [box]}
  food container: {
    size: [0.22, 0.16, 0.09], family: box, also: [plastic food container],
    synonyms: [lunch box, tupperware]}
  basket: {size: [0.4, 0.32, 0.25], spread: 1.8, also: [laundry basket], is_a: [container]}
  trash can: {
    size: [0.33, 0.3, 0.45], spread: 1.7, stands: floor, also: [recycling bin],
    synonyms: [trash bin, garbage can, garbage bin, rubbish bin, waste bin, waste basket, wastepaper basket, dustbin,
      litter bin, trash, garbage, trash basket, waste can, trash receptacle],
    is_a: [bin],
    similar: [recycling bin, bin]}
  bucket: {size: [0.3, 0.3, 0.3], spread: 1.4, is_a: [container]}
  cart: {size: [0.8, 0.5, 0.9], stands: floor, synonyms: [trolley]}

  # Fixtures
  door: {
    size: [0.92, 0.08, 2.04], spread: 1.3, stands: floor, also: [glass door],
    synonyms: [doorway], is_a: [exit, entrance], similar: [doorframe]}
  window: {size: [1.3, 0.1, 1.4], spread: 1.9, stands: wall}
  curtain: {
    size: [0.9, 0.14, 2.1], spread: 1.9, stands: wall, also: [shower curtain],
    synonyms: [drape], similar: [blind]}
  blinds: {
    size: [1.2, 0.06, 1.3], spread: 1.8, stands: wall, family: window, also: [window blinds],
    noun: blind, synonyms: [window blind]}
  radiator: {size: [1.0, 0.13, 0.58], stands: wall, synonyms: [heater]}
  fireplace: {size: [1.2, 0.4, 1.05], spread: 1.4, stands: floor}
  stairs: {size: [2.5, 1.0, 1.8], spread: 2, stands: floor, synonyms: [staircase, stairway]}
  sink: {size: [0.52, 0.43, 0.2], spread: 1.5, also: [kitchen sink, bathroom sink], synonyms: [basin, washbasin]}
  faucet: {size: [0.18, 0.1, 0.2], synonyms: [tap]}
  toilet: {size: [0.68, 0.4, 0.75], spread: 1.25, stands: floor, synonyms: [commode, loo, wc]}
  bathtub: {size: [1.65, 0.75, 0.55], spread: 1.2, stands: floor, synonyms: [tub, bath]}
  mirror: {size: [0.7, 0.04, 0.9], spread: 1.9, stands: wall}
  whiteboard: {
    size: [1.6, 0.04, 1.1], stands: wall, also: [blackboard],
    synonyms: [dry erase board], is_a: [board], similar: [blackboard]}
  light switch: {size: [0.09, 0.02, 0.1], spread: 1.4, stands: wall}
  power outlet: {size: [0.1, 0.02, 0.09], spread: 1.4, stands: wall, synonyms: [outlet, socket, power socket]}
  thermostat: {size: [0.11, 0.03, 0.1], spread: 1.4, stands: wall}
  fire extinguisher: {size: [0.18, 0.16, 0.5], spread: 1.3, synonyms: [extinguisher]}
  air conditioner: {
    size: [0.85, 0.25, 0.32], spread: 1.4,
    synonyms: [ac, air conditioning unit, ac unit], is_a: [appliance]}
  ceiling light: {size: [0.4, 0.35, 0.15], spread: 2.8, family: lamp, also: [chandelier], synonyms: [ceiling lamp]}

  # Appliances
  refrigerator: {
    size: [0.7, 0.68, 1.7], spread: 1.45, stands: floor,
    synonyms: [fridge], is_a: [appliance, kitchen appliance]}
  stove: {
    size: [0.62, 0.6, 0.3], spread: 2.2, also: [cooktop],
    synonyms: [cooker, hob, cooktop, stovetop, range], is_a: [appliance, kitchen appliance], similar: [oven]}
  oven: {size: [0.6, 0.58, 0.7], spread: 1.35, is_a: [appliance, kitchen appliance]}
  microwave: {size: [0.52, 0.38, 0.3], spread: 1.3, synonyms: [microwave oven], is_a: [appliance, kitchen appliance]}
  dishwasher: {size: [0.6, 0.6, 0.85], spread: 1.15, stands: floor, is_a: [appliance, kitchen appliance]}
  washing machine: {
    size: [0.6, 0.6, 0.86], spread: 1.2, stands: floor,
    synonyms: [washer, laundry machine], is_a: [appliance]}
  range hood: {size: [0.7, 0.48, 0.4], synonyms: [extractor hood, cooker hood, hood]}
  coffee machine: {
    size: [0.38, 0.28, 0.4], spread: 1.5,
    synonyms: [coffee maker, espresso machine], is_a: [appliance, kitchen appliance]}
  kettle: {size: [0.22, 0.16, 0.24], spread: 1.3, is_a: [appliance, kitchen appliance]}
  toaster: {size: [0.28, 0.18, 0.19], spread: 1.3, is_a: [appliance, kitchen appliance]}
  water cooler: {size: [0.34, 0.34, 1.2], spread: 1.3, stands: floor}
  vending machine: {size: [0.95, 0.85, 1.85], spread: 1.2, stands: floor, synonyms: [soda machine, snack machine]}
  vacuum cleaner: {size: [0.35, 0.3, 0.8], spread: 1.8, synonyms: [vacuum, hoover], is_a: [appliance]}
  fan: {size: [0.42, 0.32, 0.7], spread: 2, also: [electric fan]}

  # Electronics
  tv: {
    size: [1.05, 0.08, 0.64], spread: 1.5, also: [television],
    synonyms: [television, telly, tv set, television set, tv screen], is_a: [screen], similar: [monitor]}
  monitor: {
    size: [0.55, 0.14, 0.42], spread: 1.3, family: tv, also: [computer monitor],
    synonyms: [computer monitor, computer screen, tv monitor], is_a: [screen]}
  laptop: {
    size: [0.34, 0.26, 0.18], spread: 1.4, has: [keyboard, monitor, tv],
    synonyms: [laptop computer, notebook computer], is_a: [computer]}
  computer: {size: [0.44, 0.2, 0.43], spread: 1.3, also: [computer tower], is_a: [device]}
  keyboard: {size: [0.43, 0.15, 0.04], spread: 1.3, also: [computer keyboard], is_a: [device]}
  mouse: {size: [0.11, 0.07, 0.04], spread: 1.3, also: [computer mouse], synonyms: [computer mouse], is_a: [device]}
  printer: {size: [0.48, 0.42, 0.32], spread: 1.8, has: [paper], is_a: [device, machine], similar: [copier]}
  speaker: {size: [0.24, 0.2, 0.35], spread: 2, also: [loudspeaker], synonyms: [loudspeaker], is_a: [device]}
  telephone: {size: [0.22, 0.18, 0.1], spread: 1.4, synonyms: [phone], is_a: [device]}
  cell phone: {size: [0.15, 0.075, 0.015], spread: 1.25, synonyms: [mobile phone, smartphone], is_a: [telephone]}
  remote control: {size: [0.18, 0.05, 0.025], spread: 1.3, synonyms: [remote, tv remote], is_a: [device]}
  game controller: {size: [0.16, 0.11, 0.06], spread: 1.25, synonyms: [gamepad, controller, joystick], is_a: [device]}
  headphones: {size: [0.19, 0.17, 0.08], spread: 1.3, synonyms: [headset]}
  projector: {size: [0.32, 0.25, 0.11], spread: 1.4, is_a: [device]}

  # Furnishings
  lamp: {size: [0.33, 0.33, 0.8], spread: 2.2, also: [table lamp, desk lamp], is_a: [light], similar: [light]}
  floor lamp: {size: [0.38, 0.38, 1.55], spread: 1.3, stands: floor, family: lamp, synonyms: [standing lamp]}
  plant: {
    size: [0.55, 0.55, 0.8], spread: 2.8, also: [potted plant, houseplant], has: [pot, vase, bucket, trash can,
      basket],
    synonyms: [potted plant, houseplant, pot plant], is_a: [decoration], similar: [flower, tree]}
  vase: {size: [0.18, 0.18, 0.3], is_a: [decoration]}
  picture: {
    size: [0.65, 0.04, 0.6], spread: 2.4, stands: wall, also: [painting, picture frame],
    synonyms: [painting, photo, photograph, artwork, art, wall art, picture frame, portrait, pic, mural],
    is_a: [decoration],
    similar: [poster, sign, frame]}
  poster: {size: [0.65, 0.02, 0.9], spread: 2, stands: wall, family: picture, is_a: [picture], similar: [sign, frame]}
  sign: {size: [0.3, 0.02, 0.25], spread: 1.8, stands: wall, family: picture, similar: [frame]}
  clock: {size: [0.28, 0.06, 0.28]}
  rug: {size: [2.0, 1.4, 0.02], spread: 1.8, stands: floor, synonyms: [carpet], similar: [mat]}
  pillow: {size: [0.5, 0.3, 0.35], spread: 1.5, also: [cushion], synonyms: [cushion, throw pillow]}
  blanket: {size: [1.1, 0.8, 0.2], spread: 2, synonyms: [duvet, comforter, quilt]}
  towel: {size: [0.42, 0.14, 0.5], spread: 1.9}
  candle: {size: [0.08, 0.08, 0.14], is_a: [decoration]}
  piano: {size: [1.5, 0.6, 1.15], spread: 1.4, stands: floor, is_a: [instrument]}
  guitar: {size: [0.38, 0.16, 1.0], spread: 1.4, is_a: [instrument]}

  # Belongings
  backpack: {size: [0.36, 0.28, 0.42], spread: 1.4, synonyms: [rucksack, book bag, knapsack, school bag], is_a: [bag]}
  bag: {size: [0.38, 0.22, 0.32], family: backpack, also: [handbag, shopping bag]}
  suitcase: {size: [0.46, 0.28, 0.65], spread: 1.4, synonyms: [luggage]}
  jacket: {size: [0.5, 0.25, 0.7], also: [clothes], is_a: [clothes]}
  shoes: {size: [0.3, 0.2, 0.12], spread: 1.4, noun: shoe, synonyms: [pair of shoes]}
  hat: {size: [0.26, 0.22, 0.13], spread: 1.3}
  umbrella: {size: [0.14, 0.12, 0.8]}
  book: {size: [0.24, 0.17, 0.1], spread: 1.8, similar: [magazine]}
  magazine: {size: [0.29, 0.22, 0.02], spread: 1.4, family: book}
  paper: {size: [0.3, 0.21, 0.03], spread: 1.5, family: book, also: [sheet of paper]}
  toy: {size: [0.25, 0.18, 0.22], spread: 2, also: [stuffed animal]}
  ball: {size: [0.22, 0.22, 0.22]}
  bicycle: {size: [1.7, 0.55, 1.0], spread: 1.25, stands: floor, synonyms: [bike]}
  ladder: {size: [0.7, 0.48, 1.5], stands: floor}
  broom: {size: [0.3, 0.12, 1.3], spread: 1.3, is_a: [tool]}
  toolbox: {size: [0.45, 0.23, 0.22], spread: 1.4, is_a: [box]}

  # Kitchen and bathroom objects
  mug: {size: [0.12, 0.09, 0.1], spread: 1.3, also: [cup], is_a: [cup]}
  drinking glass: {size: [0.075, 0.075, 0.13], spread: 1.35, family: mug, noun: ""}
  bottle: {size: [0.08, 0.08, 0.25], spread: 1.4}
  jar: {size: [0.1, 0.1, 0.14], spread: 1.5, is_a: [container]}
  bowl: {size: [0.2, 0.2, 0.08], also: [fruit bowl], is_a: [dish]}
  plate: {size: [0.26, 0.26, 0.03], spread: 1.5, is_a: [dish], similar: [bowl]}
  tray: {size: [0.42, 0.3, 0.04], spread: 1.4}
  pot: {size: [0.3, 0.24, 0.15], spread: 1.4, also: [cooking pot, frying pan]}
  cutting board: {size: [0.36, 0.25, 0.03], spread: 1.4, synonyms: [chopping board]}
  dish rack: {size: [0.44, 0.33, 0.16], spread: 1.3, noun: ""}
  paper towel: {
    size: [0.12, 0.12, 0.26], spread: 1.3, also: [paper towel roll],
    synonyms: [paper towel roll, kitchen roll]}
  toilet paper: {size: [0.12, 0.12, 0.11], spread: 1.3, synonyms: [toilet roll, toilet paper roll, tp, toilet tissue]}
  tissue box: {size: [0.22, 0.12, 0.1], spread: 1.3, synonyms: [kleenex, box of tissues]}
  soap dispenser: {size: [0.1, 0.09, 0.19], spread: 1.4}

  # Negative classes, detected so that they are not assigned one of the labels above
  person: {size: [0.5, 0.35, 1.7], role: passing, synonyms: [human, man, woman]}
  dog: {size: [0.7, 0.3, 0.5], role: passing}
  cat: {size: [0.45, 0.2, 0.28], role: passing}
  wall: {role: structure, also: [blank wall]}
  floor: {role: structure, also: [wooden floor, tiled floor, carpeted floor], synonyms: [ground]}
  ceiling: {role: structure}
  pillar: {role: structure, noun: column, synonyms: [pillar]}
  handle: {role: part, also: [door handle], component: true}
  table leg: {role: part, noun: ""}
  cable: {role: part}

# Categories that questions may name, and that the detector finds only as an extra label or by a search.
undetected:
  # Superordinate terms
  appliance: {abstract: true}
  decoration: {abstract: true}
  device: {is_a: [electronics, electronic device], abstract: true}
  display: {abstract: true}
  electronic device: {abstract: true}
  electronics: {abstract: true}
  entrance: {abstract: true}
  exit: {abstract: true}
  furniture: {abstract: true}
  instrument: {is_a: [musical instrument], abstract: true}
  kitchen appliance: {abstract: true}
  musical instrument: {abstract: true}
  seating: {abstract: true}

  # Components
  arm: {component: true}
  armrest: {component: true}
  burner: {component: true}
  button: {component: true}
  drawer: {component: true}
  frame: {component: true}
  knob: {component: true}
  leg: {component: true}
  lid: {component: true}
  page: {component: true}
  pane: {component: true}
  panel: {component: true}
  wheel: {component: true}

  # Rooms that have synonyms
  bathroom: {synonyms: [washroom, restroom]}
  hallway: {synonyms: [corridor]}
  living room: {synonyms: [sitting room]}

  # Objects
  apple: {}
  banana: {}
  bar: {}
  bathroom vanity: {synonyms: [vanity], is_a: [cabinet]}
  bin: {is_a: [container]}
  blackboard: {synonyms: [chalkboard], is_a: [board]}
  blender: {is_a: [appliance, kitchen appliance]}
  board: {}
  boot: {is_a: [shoe]}
  bulletin board: {synonyms: [notice board, cork board, pin board]}
  calendar: {}
  camera: {is_a: [device]}
  can: {similar: [trash can, bin]}
  car: {}
  case: {}
  chandelier: {is_a: [light]}
  charger: {}
  chest: {}
  clothes: {synonyms: [clothing]}
  coat: {is_a: [clothes]}
  computer tower: {synonyms: [pc, desktop computer, cpu], is_a: [computer]}
  container: {}
  copier: {synonyms: [photocopier, copy machine], is_a: [device, machine]}
  cord: {}
  cup: {similar: [glass]}
  dining table: {}
  dish: {}
  dispenser: {}
  divider: {synonyms: [partition]}
  doll: {}
  doorframe: {}
  drum: {is_a: [instrument]}
  dryer: {synonyms: [clothes dryer, tumble dryer], is_a: [appliance, machine]}
  dustpan: {}
  easel: {}
  file cabinet: {synonyms: [filing cabinet]}
  fire alarm: {}
  flag: {}
  flower: {similar: [tree]}
  folder: {}
  fork: {}
  freezer: {is_a: [appliance, kitchen appliance]}
  glass: {}
  glasses: {}
  hair dryer: {}
  handbag: {synonyms: [purse], is_a: [bag]}
  hanger: {synonyms: [clothes hanger, coat hanger]}
  headboard: {}
  helmet: {}
  highchair: {is_a: [chair]}
  iron: {is_a: [tool]}
  ironing board: {}
  jug: {}
  key: {}
  kitchen cabinet: {}
  kitchen counter: {}
  knife: {}
  laundry basket: {synonyms: [laundry hamper, hamper]}
  ledge: {}
  light: {}
  locker: {}
  machine: {}
  map: {}
  mat: {}
  mattress: {}
  mini fridge: {synonyms: [mini refrigerator]}
  mop: {is_a: [tool]}
  notebook: {}
  office chair: {synonyms: [desk chair, swivel chair, computer chair, rolling chair]}
  pan: {}
  pen: {}
  pencil: {}
  ping pong table: {synonyms: [table tennis table]}
  pipe: {}
  pitcher: {}
  rack: {}
  rail: {synonyms: [railing, handrail, grab bar, hand bar], similar: [bar]}
  recycling bin: {synonyms: [recycle bin, recycling can, recycling], is_a: [bin]}
  robot: {}
  router: {is_a: [device]}
  scale: {}
  scanner: {}
  scissors: {}
  screen: {is_a: [display, device]}
  seat: {is_a: [seating, furniture]}
  shirt: {is_a: [clothes]}
  shower: {}
  shower curtain: {}
  side table: {synonyms: [end table]}
  slipper: {is_a: [shoe]}
  sneaker: {is_a: [shoe]}
  soap: {}
  soap dish: {}
  sofa bed: {is_a: [sofa]}
  sponge: {}
  spoon: {}
  stand: {}
  stapler: {}
  statue: {is_a: [decoration]}
  step stool: {}
  table lamp: {synonyms: [desk lamp]}
  tablet: {is_a: [device]}
  teddy bear: {}
  tool: {}
  toothbrush: {}
  treadmill: {}
  tree: {}
  tv stand: {synonyms: [tv cabinet, tv unit], is_a: [cabinet]}
  vent: {}
  wallet: {}
  washcloth: {is_a: [towel]}
  watch: {}
  windowsill: {synonyms: [window ledge], similar: [ledge]}
