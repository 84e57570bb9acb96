# Coding policies for radiology reports. docs/policies.md explains every key.
# A rule assigns the first of its codes that is billable in the code book.

policies:
  - name: pneumonia
    yields: true
    rules:
      - code: [486, J18.9]
        keywords: [pneumonia]
        except: [aspiration pneumonia]
        section: impression
        at_most_words: 12
        stop: true
      - code: [486, J18.9]
        keywords: [pneumonia]
        except: [aspiration pneumonia, pneumonia vaccine]
        section: history
        not_after: [evaluate for, history of, exposure to, exposed to]
        stop: true

      - code: [493.90, J45.909]
        keywords: [asthma, reactive airway disease]
        section: impression
        at_most_words: 12
        stop: true
      - code: [493.90, J45.909]
        keywords: [asthma, asthmatic, reactive airway disease]
        section: history
        not_after: [evaluate for, history of]
        stop: true

      - code: [786.2, R05.9]
        keywords: [cough, coughing, coughed]
        except: [whooping cough]
        symptom: true
      - code: [780.60, 780.6, R50.9]
        keywords: [fever, febrile, pyrexia]
        except: [hay fever, rheumatic fever, scarlet fever, valley fever]
        symptom: true
      - code: [786.07, R06.2]
        keywords: [wheeze, wheezing, wheezy]
        symptom: true

  - name: urinary infection and reflux
    yields: true
    # These reports often contain another kidney disorder, which this policy does not cover.
    unless: [hydronephrosis, hydroureter, pyelectasis, caliectasis, neurogenic bladder, duplication, duplicated,
             duplex kidney, horseshoe kidney, calculus, stone, nephrolithiasis, obstruction]
    rules:
      - code: [593.70, N13.70]
        keywords: &reflux [vesicoureteral reflux, vesicoureteric reflux, VUR, reflux]
        except: &other-reflux [gastroesophageal reflux, gastro-esophageal reflux, esophageal reflux, GE reflux,
                               acid reflux, venous reflux, reflux esophagitis, reflux disease, reflux of contrast]
        only_with: &urinary [vesicoureteral, vesicoureteric, VUR, kidney, renal, ureter, ureteral, bladder, urinary,
                             UTI, voiding, cystogram, VCUG, grade]
        section: impression
        stop: true
      - code: [593.70, N13.70]
        keywords: *reflux
        except: *other-reflux
        only_with: *urinary
        section: history
        not_after: [evaluate for, history of]
        unless_denied_in: impression
        stop: true

      - code: [599.0, N39.0]
        keywords: [urinary tract infection, urinary infection, urine infection, UTI]
        not_after: [evaluate for, history of]
