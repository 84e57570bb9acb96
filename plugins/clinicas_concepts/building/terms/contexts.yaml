# Ambiguous terms, and the adjacent words that disambiguate them. A term matches if it follows one of `after`
# or precedes one of `before`, and has none of the `not_` words beside it. 0 is any number, and ^ a line boundary.
# With `only_before`, no other word may follow it. No word of `not_near` may be within seven tokens.
terms:
  cold:
    after: a common bad recent recurrent frequent nasty lingering
    only_before: &after_a_noun "^ . , ; : ) ( / - ? ! 0 a about after again ago and as at before but during earlier every for
      from had has in is last lately now on once one or over recently since so symptom sx that the then this three today two when
      was which while with without x yesterday"
  covid: {not_before: "0 - pandemic"}
  covid-19: {not_before: pandemic}
  tetanus: {not_before: status up}
  HIV: {not_before: viral}
  MRSA: {not_before: nares coverage}
  TB: {not_before: "0"}
  DVT: {not_before: prophylaxis ppx proph}
  VTE: {not_before: prophylaxis ppx proph risk}
  PE:
    not_before: ": - tube class teacher exam findings reveals revealed shows showed unremarkable normal benign wnl nad
      notable lesson kit deferred"
    not_after: "on any"
    not_near: excused unremarkable benign appreciated clear school gym sports participate recess tympanostomy myringotomy
  MI: {not_before: "0", not_after: detroit 0}
  MS:
    not_before: ": . contin 0 changes improved improving cleared clearing intact wnl degree student"
    not_after: "0 altered baseline normal"
    not_near: baseline normal waxing awake alert oriented delirium mentation lethargic somnolent obtunded encephalopathy mitral valve gradient
      morphine Jackson
  AS:
    after: severe moderate mild critical calcific valvular symptomatic
  AR: {after: severe moderate mild trace trivial}
  MR: {after: severe moderate mild trace trivial functional, not_before: imaging}
  TR: {after: severe moderate mild trace trivial}
  RA:
    not_after: "on % 0 dilated enlarged sat sats"
    not_before: pressure size / enlargement lead
    not_near: spo2 sao2 o2 sat sats saturation satting rv atrium ventricle ivc
  AF: {not_before: vss}
  VT: {not_before: "0 ="}
  VF: {not_before: test testing full}
  DM: {not_after: robitussin mucinex}
  ASD: {after: secundum primum small large, before: repair closure}
  PDA: {after: small large moderate, before: ligation closure}
  DDD: {not_before: pacemaker mode pacing}
  LOC: {not_after: altered decreased, not_before: ":"}
  SI: {not_before: joint unit, not_after: unprotected}
  HI: {after: "/ or no denies and", before: /}
  HA: {not_before: injection filler ha, not_after: ha}
  ACS: {not_before: protocol guidelines}
  ALS: {not_before: protocol ambulance crew}
  CAP: {not_after: "0 ct mg"}
  PAC: {not_before: placement}
  ADD: {after: ", of has with and : for", before: "/ ,"}
  cp: {not_before: angle}
  ALL: {not_before: ": other systems of the labs results questions medications meds"}
  RHF: {not_after: o yo old}
  AIDS: {not_after: hearing walking mobility visual sleep, not_before: used for to}
  fall: {not_after: "the this last next in to will may can not might", not_before: asleep risk precautions prevention
      of off out back through outside within below into semester under between}
  falling: {not_before: asleep out off to below}
  faint: {after: to a feel feels felt feeling, only_before: *after_a_noun}
  fits: {after: "no having has had any or ,", not_before: with the well into}
  strain: {after: muscle muscular a ligament tendon acute, not_before: of}
  tear:
    after: partial thickness complete tendon ligament muscle skin radial complex degenerative intimal a no or
    not_before: film duct production drop
  reflux: {not_after: hepatojugular venous contrast vesicoureteral}
  frequency: {after: "dysuria urgency no denies nil , or", not_before: "of : and range"}
  urgency: {not_after: the of}
  hesitancy: {not_after: vaccine}
  rebound: {after: "no without or nil with and , /", not_before: headache effect hypertension}
  congestion: {not_after: venous hepatic passive}
  wetting: {not_before: agent drops}
  mass: {not_after: body muscle bone molecular lean fat ventricular lv cell, not_before: index spectrometry general
      transit media}
  depression: {not_after: st segment respiratory cns marrow plateau articular myocardial, not_before: screen screening}
  depressed: {not_before: ejection ef lvef left lv fracture skull st systolic}
  diabetic: {not_before: diet medication education educator supplies shoes meds eye foot}
  hypertensive: {not_after: anti, not_before: medication meds drug agent}
  allergic: {before: to}
  allergy: {not_before: ": testing test shots medication list clinic"}
  bipolar: {not_before: cautery forceps electrocautery hemiarthroplasty lead pacing cell electrode,
    not_near: cautery lead electrode ventricular atrial hemostasis coagulation coagulated impedance}
  epileptic: {not_after: anti, not_before: drug medication}
  psychotic: {not_after: anti, not_before: medication}
  unresponsive: {not_before: to}
  flushed: {not_before: with out and, not_near: catheter sheath line port lumen saline heparin aspirated wire tube}
  infected: {not_before: with}
  fluctuant: {not_before: course}
  TTP: {not_after: from of, not_before: ")"}
  pale: {not_before: "yellow pink -"}
  limp: {after: a no with slight, only_before: *after_a_noun}
  boil: {not_before: water the, not_after: to}
  mole: {not_after: per / 0}
  burn: {not_after: to will can, not_before: unit center calories the off}
  wound: {not_before: care clinic vac check closure dressing healing culture was edges up}
  trauma: {not_before: center surgery team bay service surgeon activation}
  shock: {not_after: electric heat a, not_before: wave protein delivered advised absorber,
    not_near: joule joules delivered synchronized biphasic aicd defibrillator}
  stroke: {not_after: back breast, not_before: volume team scale unit protocol index}
  seizure: {not_before: precautions prophylaxis medication threshold}
  pain: {not_before: medication meds medicine management control clinic score scale killer reliever relief specialist
      service level team regimen}
  cancer: {not_before: registry research network}
  tumor: {not_before: marker board suppressor registry}
  cough: {not_before: syrup drops medicine medication suppressant reflex mixture}
  asthma: {not_before: action}
  diabetes: {not_before: education nurse}
  infection: {not_before: control}
  infectious disease: {not_before: consult consultation team service specialist clinic doctor physician was department}
  bleeding: {not_before: time risk precautions}
  aspiration:
    not_after: needle marrow joint fine by
    not_before: precautions biopsy cytology needle and was
    not_near: irrigation handpiece phaco
  carpal tunnel: {not_after: the, not_before: release surgery injection compression}
  anxious: {not_before: to}
  confused: {not_before: with}
  tired: {not_before: of}
  irritable: {not_before: hip}
  injured: {not_before: area}
  weight loss: {not_before: surgery program medication counseling clinic goal}
  low sodium: {not_before: diet food meal intake options}
  blood loss: {not_after: estimated minimal, not_before: ": was 0"}
  pleural fluid: {not_before: analysis culture cytology sample studies protein ldh ph glucose was sent}
  addiction: {not_before: medicine service team clinic counselor specialist}
  distended: {not_after: well}
  flu: {not_before: season}
  influenza: {not_before: season}
  swollen: &predicative
    only_before: "^ . , ; : ) ( / - ? ! 0 after again along and around as at but compared for from in on or over since
      the to today upon when with without bilaterally"
  tender: *predicative
  bulging: {only_before: *after_a_noun, not_after: "- non"}
  burning: {only_before: *after_a_noun, not_after: wood fat}
  spotting: {not_before: the a}
  rub: {after: ", or no / without murmur gallop", before: gallop}
  rails: {after: no nor or without, not_before: up on}
  breech: {not_before: of}
  caput: {not_before: medusae}
  CVA: {not_before: tender angle, not_near: flank}
  PROM: {not_near: arom flexion extension exercises shoulder knee elbow motion therapy}
  CMT: {not_near: neuropathy charcot}
  SAB: {not_near: anesthesia spinal}
  HPV: {not_before: cotest cotesting}
  GAD: {not_before: "- 0"}
  lupus anticoagulant: {not_near: sent ordered pending check}
  LAD:
    after: no without or cervical axillary inguinal supraclavicular shotty palpable
    not_near: stent stenosis disease lesion occlusion rca lcx circumflex artery coronary axis territory
  VB: {after: "no denies or , / - +"}
  bulge: {not_after: disc disk annular}
  jerking: {not_before: the}
  crepitations: {not_near: joint motion knee shoulder flexion laxity instability muscle tendon}
  circulatory arrest: {not_after: hypothermic, not_before: time}
