# Type, then text, then the expected features of each annotation by its text; null if there must be none. Model-labelled.
Medication:
  "Lisinopril 20 mg daily #90 tablets. Keflex 500 mg, 28 capsules. Diflucan 150 mg, dispense 2 tablets.": {Lisinopril: {dose: 20}, Keflex: {dose: 500}, Diflucan: {dose: 150}}
  "Amoxicillin 500mg TDS for 5/7": {Amoxicillin: {duration: 5 days}}
  "lispro AC and HS": {lispro: {doses_per_day: 4}}
  "Drug allergies include penicillin.": {penicillin: {status: allergy}}
  "Discontinue his use of ibuprofen. Prior treatment with methotrexate.": {ibuprofen: {status: stopped}, methotrexate: {status: stopped}}
  "Lipitor 10 mg q.h.s. and Synthroid 50 mcg q.a.m.": {Lipitor: {doses_per_day: 1}, Synthroid: {doses_per_day: 1}}
  "Coreg 25 mg in the morning and 12.5 mg at night": {Coreg: {dose: 25, doses_per_day: 2}}
  "atenolol 50 mg, take 1/2 tab daily": {atenolol: {dose: 25, dose_unit: mg}}
  "metformin 500 MG Take 2 tablets by mouth 2 (two) times daily": {metformin: {dose: 1000, doses_per_day: 2}}
  "metformin 1000 mg (2 tablets) daily": {metformin: {dose: 1000}}
  "Oxycodone 5 mg tablet. Take 1 tablet every 6 hours as needed.": {Oxycodone: {doses_per_day: 4, as_needed: true}}
  "Amoxicillin 400 mg/5 mL, 7.5 mL twice a day": {Amoxicillin: {dose: 7.5, dose_unit: mL}}
  "Timolol 1 gtt OD BID": {Timolol: {dose_unit: drop, route: null, doses_per_day: 2}}
  "Taper prednisone by 5 mg every week.": {prednisone: {dose: null, doses_per_day: null, status: changed}}
  "Tylenol prn, max 3 g per day": {Tylenol: {dose: null, doses_per_day: null}}
  "Alendronate 70 mg every Sunday": {Alendronate: {doses_per_day: 0.1429}}
  "Don't stop the prednisone. Do not restart warfarin.": {prednisone: {status: current}, warfarin: {negated: true}}
  "Patient will be d/c'd on Augmentin.": {Augmentin: {status: current}}
  "Apixaban: stop.": {Apixaban: {status: stopped}}
  "Completed a 7-day course of Levaquin.": {Levaquin: {status: stopped}}
  "If pain persists, start gabapentin.": {gabapentin: {conditional: true}}
  "Seasonal allergies: Claritin 10 mg daily.": {Claritin: {status: current}}
  "ALLERGIES: Demerol. She can take morphine.": {Demerol: {status: allergy}, morphine: {status: current}}
  "Lisinopril caused angioedema.": {Lisinopril: {status: allergy}}
  "E. coli resistant to ampicillin. Drug screen positive for opiates.": {ampicillin: null, opiates: null}
  "Take Tylenol 500 mg by mouth every 6 hours as needed for pain.": {Tylenol: {ingredient: acetaminophen, dose: 500, route: oral, doses_per_day: 4, as_needed: true}}
  "Amoxicillin 500mg tds for 7 days.": {Amoxicillin: {dose: 500, doses_per_day: 3, duration: 7 days}}
  "Keflex 250 mg q.i.d. x10d": {Keflex: {ingredient: cephalexin, doses_per_day: 4, duration: 10 days}}
  "Given aspirin and 2 g IV ceftriaxone.": {aspirin: {dose: null, route: null}, ceftriaxone: {dose: 2, dose_unit: g, route: intravenous}}
  "a 5-day course of prednisone": {prednisone: {duration: 5 days}}
  "Synthroid 0.125 mg once a day": {Synthroid: {dose: 0.125, doses_per_day: 1}}
  "levothyroxine 88 µg qAM": {levothyroxine: {dose_unit: mcg, doses_per_day: 1}}
  "methotrexate 15 mg once weekly": {methotrexate: {doses_per_day: 0.1429}}
  "albuterol 2 puffs inhaled q4-6h prn wheeze": {albuterol: {dose: 2, dose_unit: puff, route: inhaled, as_needed: true}}
  "Norco 5/325 mg 1-2 tabs three times a day": {Norco: {dose: 5, doses_per_day: 3, drug_classes: [analgesic, opioid]}}
  "metformin 500 bid, lisinopril 10": {metformin: {dose: 500, doses_per_day: 2}, lisinopril: {dose: 10, doses_per_day: null}}
  "Metoprolol succinate ER 50 mg every other day": {Metoprolol succinate: {ingredient: metoprolol, doses_per_day: 0.5}}
  "heparin 5,000 units SQ every eight hours": {heparin: {dose: 5000, dose_unit: unit, route: subcutaneous, doses_per_day: 3}}
  "vancomycin 15 mg/kg IV q12h": {vancomycin: {dose_unit: mg/kg, doses_per_day: 2}}
  "On metformin with glucose 140 mg/dL.": {metformin: {dose: null}, glucose: null}
  "Started warfarin 3 weeks ago.": {warfarin: {dose: null, status: started}}
  "She takes Xyloprafen 20 mg daily.": {Xyloprafen: {dose: 20, ingredient: null}}
  "Meds: aspirin, Liptor, none other.": {Liptor: {status: current}, none: null}
  "Hold lisinopril 10 mg, HCTZ and metformin.": {lisinopril: {status: stopped}, HCTZ: {status: stopped}, metformin: {status: stopped}}
  "Aspirin and Plavix were discontinued.": {Aspirin: {status: stopped}, Plavix: {status: stopped}}
  "Continue aspirin, stopped warfarin.": {aspirin: {status: current}, warfarin: {status: stopped}}
  "Warfarin was switched to Eliquis.": {Warfarin: {status: stopped}, Eliquis: {status: started}}
  "Switch from simvastatin to Crestor.": {simvastatin: {status: stopped}, Crestor: {status: started}}
  "Change omeprazole to famotidine.": {omeprazole: {status: stopped}, famotidine: {status: started}}
  "Change Lasix to 80 mg daily.": {Lasix: {status: changed, dose: 80}}
  "Sertraline was increased from 50 to 100 mg.": {Sertraline: {status: changed, dose: 100}}
  "Decrease prednisone from 20 mg daily to 10 mg twice daily.": {prednisone: {status: changed, dose: 10, doses_per_day: 2}}
  "He is no longer taking gabapentin.": {gabapentin: {status: stopped}}
  "She was previously on Humira.": {Humira: {status: stopped, historical: true}}
  "Do not stop clopidogrel.": {clopidogrel: {status: current, negated: false}}
  "STOP taking these medications:\n- ibuprofen\n- naproxen\n\nAspirin 81 mg": {ibuprofen: {status: stopped}, naproxen: {status: stopped}, Aspirin: {status: current}}
  "Not on an ACE inhibitor or beta-blocker.": {ACE inhibitor: {negated: true, ingredient: null}, beta-blocker: {negated: true, drug_classes: [beta blocker, antihypertensive]}}
  "He does not take any statins.": {statins: {negated: true}}
  "Avoid NSAIDs.": {NSAIDs: {negated: true}}
  "No fever on antibiotics.": {antibiotics: {negated: false}}
  "No relief with ibuprofen.": {ibuprofen: {negated: false}}
  "History of diabetes on metformin.": {metformin: {historical: false, affirmed: true}}
  "PMH: AF on Xarelto.": {Xarelto: {historical: false, status: current}}
  "Consider starting a statin.": {statin: {affirmed: false}}
  "Her mother takes warfarin.": {warfarin: {subject: family}}
  "Allergic to sulfa and codeine.": {sulfa: {status: allergy}, codeine: {status: allergy}}
  "Has a penicillin allergy.": {penicillin: {status: allergy, negated: false}}
  "She is not allergic to penicillin.": {penicillin: {status: allergy, negated: true}}
  "Digoxin level 1.2. Potassium 3.1, give potassium 40 mEq.": {Digoxin: null, Potassium: null, potassium: {dose: 40, dose_unit: mEq}}
  "Iron deficiency and insulin resistance.": {Iron: null, insulin: null}
  "Losartan potassium 50 mg": {Losartan potassium: {ingredient: losartan, dose: 50}}
  "Takes Entresto and trandolapril.": {Entresto: {ingredient: sacubitril / valsartan}, trandolapril: {drug_classes: [ACE inhibitor, antihypertensive]}}
  "ALLERGIES: sulfa\nHe was given ceftriaxone.": {sulfa: {status: allergy}, ceftriaxone: {status: current}}
  "Stop Lasix 1111111111111111111111111111111111111111 x aspirin": {Lasix: {status: stopped, dose: null}}
  "Stop Coumadin (warfarin) 5 mg daily.": {Coumadin: {dose: 5, status: stopped}, warfarin: {dose: 5, status: stopped}}
  "Was on warfarin until 2020.": {warfarin: {status: stopped, historical: true}}
Measurement:
  "BP decreased from 160/84 to 130/78.": {BP: {value: 130, diastolic: 78}}
  "CBC and creatinine 3/14": {CBC: {value: null}}
  "AST and ALT are 45 and 60.": {AST: {value: 45}, ALT: {value: 60}}
  "Sodium, potassium and chloride were 140, 4.1 and 101, respectively.": {Sodium: {value: 140}, chloride: {value: 101}}
  "Glucose ranged from 90 to 140.": {Glucose: {value: 90, upper: 140}}
  "Potassium was low at 3.1.": {Potassium: {value: 3.1}}
  "Potassium (3.5-5.0) 5.9": {Potassium: {value: 5.9}}
  "eGFR >60 mL/min/1.73m2": {eGFR: {value: 60, comparator: ">"}}
  "A1c (3/2023): 7.9%. PSA 2019 was 9. Glucose at 0600 was 180.": {A1c: {value: 7.9}, PSA: {value: 9}, Glucose: {value: 180}}
  "Ejection fraction on the most recent echocardiogram was 35%.": {Ejection fraction: {value: 35}}
  "Body weight is down 10 pounds.": {Body weight: {value: null}}
  "PT/PTT/INR 13/30/1.2": {PT: {value: 13}, PTT: {value: 30}, INR: {value: 1.2}}
  "Sodium 129 L": {Sodium: {value: 129}}
  "INR goal 2-3": {INR: {value: 2, upper: 3, conditional: true}}
  "Home BP 130s/80s, glucose runs between 120 and 180": {BP: {diastolic: 80}, glucose: {upper: 180}}
  "EF was 25% in 2019 and is now 50%.": {EF: {value: 50}}
  "BP 148/92, T 101.3 F, P 88, Wt 82 kg": {BP: {value: 148, diastolic: 92}, T: {name: temperature, value: 101.3, unit: °F}, P: {value: 88}, Wt: {unit: kg}}
  "Blood pressure was 120 over 80 mmHg.": {Blood pressure: {value: 120, diastolic: 80, unit: mmHg}}
  "Temp: 38.5°C. Sats 94% RA.": {Temp: {value: 38.5, unit: °C}, Sats: {name: oxygen saturation, value: 94}}
  "Ejection fraction of 25 to 30 percent.": {Ejection fraction: {name: ejection fraction, value: 25, upper: 30, unit: "%"}}
  "EF is severely reduced at 20%.": {EF: {name: ejection fraction, value: 20}}
  "left ventricular ejection fraction (LVEF) of 55%": {LVEF: {value: 55}}
  "EF greater than 55%, eGFR >60.": {EF: {value: 55, comparator: ">"}, eGFR: {value: 60, comparator: ">"}}
  "Creatinine rose from 1.0 to 2.3 mg/dL.": {Creatinine: {value: 2.3, upper: null}}
  "A1c on 3/14/2024 was 7.1.": {A1c: {name: hemoglobin a1c, value: 7.1}}
  "Recheck HbA1c in 3 months. INR 2 weeks ago was 2.4.": {HbA1c: {value: null}, INR: {value: 2.4}}
  "TSH 3/14 pending.": {TSH: {value: null}}
  "platelets 250,000/µL, WBC 7.2 x10^9/L": {platelets: {value: 250000}, WBC: {value: 7.2, unit: x10^9/L}}
  "AST/ALT 40/55": {AST: {value: 40}, ALT: {value: 55}}
  "Na+ 128 mmol/L, K-3.2, Cr=1.1": {Na: {value: 128, unit: mmol/L}, K: {value: 3.2}, Cr: {value: 1.1}}
  "Height 5'10\". GCS 14/15.": {Height: {value: 70, unit: in}, GCS: {value: 14}}
  "Troponin negative. Elevated BNP.": {Troponin: {negated: false, interpretation: negative}, BNP: {interpretation: high}}
  "No chest pain, HR 72.": {HR: {negated: false, value: 72}}
  "Goal A1c <7%.": {A1c: {affirmed: false}}
  "Vitamin D 2000 units daily. Weight loss. Vitamin K 5 mg. T 12 fracture.": {Vitamin D: null, Weight: null, K: null, T: null}
  "T98.6 HR88 BP120/80": {T: {value: 98.6}, HR: {name: heart rate, value: 88}, BP: {diastolic: 80}}
  "With a 35% ejection fraction. Check TSH.": {ejection fraction: {value: 35}, TSH: {affirmed: false}}
  "Non-fasting glucose is elevated.": {glucose: {negated: false, interpretation: high}}
Procedure:
  "I proceeded to perform a laminectomy.": {laminectomy: {affirmed: true}}
  "Status post skin biopsy, pending pathology.": {skin biopsy: {affirmed: true}}
  "Colonoscopy was recommended but patient refused.": {Colonoscopy: {negated: true}}
  "The planned cholecystectomy was performed.": {cholecystectomy: {affirmed: true}}
  "We will take her to the OR for cholecystectomy.": {cholecystectomy: {planned: true}}
  "Plan: MRI lumbar spine, EMG, and referral to physical therapy.": {EMG: {planned: true}, physical therapy: {planned: true}}
  "We discussed the risks of colonoscopy.": {colonoscopy: {affirmed: false}}
  "Unable to have MRI. CT was ordered and was negative.": {MRI: {negated: true}, CT: {affirmed: true}}
  "Plt Ct-250": {Ct: null}
  "Given the negative biopsy, observe.": {biopsy: {negated: false}}
  "Plan:\n1. Cardiac cath on Monday\n2. Colonoscopy": {Cardiac cath: {planned: true}, Colonoscopy: {planned: true}}
  "Scheduled for a colonoscopy next month.": {colonoscopy: {planned: true, affirmed: false}}
  "We will obtain an MRI and EEG.": {MRI: {planned: true}, EEG: {planned: true}}
  "Echocardiogram was ordered.": {Echocardiogram: {planned: true}}
  "PSH: appendectomy, CABG.": {appendectomy: {historical: true}, CABG: {historical: true}}
  "Had a hysterectomy 10 years ago.": {hysterectomy: {historical: true, affirmed: true}}
  "She has never had a mammogram.": {mammogram: {negated: true}}
  "Patient declined the biopsy. LP was not performed.": {biopsy: {negated: true}, LP: {negated: true}}
  "CT negative. No pneumonia on CXR.": {CT: {affirmed: true}, CXR: {affirmed: true}}
  "He underwent laparoscopic cholecystectomy today.": {laparoscopic cholecystectomy: {affirmed: true, historical: false}}
  "Father had a CABG.": {CABG: {subject: family}}
  "s/p fasciectomy. Weight in kilograms. Call us.": {fasciectomy: {historical: true}, kilograms: null, us: null}
AnatomicalSite:
  "She has no teeth left.": {teeth: {laterality: null}}
  "Ear pain, left side. Lungs clear to auscultation bilaterally.": {Ear: {laterality: left}, Lungs: {laterality: bilateral}}
  "Left total knee arthroplasty. Take by mouth.": {knee: {laterality: left}, mouth: null}
  "Pain in the right knee and both ankles.": {right knee: {laterality: right}, ankles: {laterality: bilateral}}
  "RLE edema. L arm rash.": {RLE: {laterality: right}, L arm: {laterality: left}}
  "Opacity in the left lower lobe.": {left lower lobe: {laterality: left}}
  "Tender over the left posterior thigh.": {thigh: {laterality: left}}
  "Lungs clear bilaterally. Liver normal.": {Liver: {laterality: null}}
  "Come back in a week. Heart rate 80.": {back: null, Heart: null}
Relation:
  "COPD, severe.": [severity severe]
  "Cough, severe headache.": [severity severe]
  "Developed a rash on Bactrim.": []
  "Not on metformin for diabetes.": []
  "A 2 cm mass in the left kidney.": [site left kidney]
  "Severe abdominal pain.": [site abdominal, severity Severe]
  "CT of the chest, abdomen and pelvis.": [site chest, site abdomen, site pelvis]
  "The headache is mild.": [severity mild]
  "Lisinopril 10 mg daily for hypertension.": [reason hypertension]
  "ondansetron 4mg IV q8h prn nausea": [reason nausea]
  "Diabetes, controlled with metformin and glipizide.": [reason Diabetes, reason Diabetes]
  "Allergies: penicillin (rash).": []
  "Gout: start allopurinol.": [reason Gout]
  "Fever. Knee is fine. Takes aspirin and has a cough.": []
