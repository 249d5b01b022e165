/* The rules of a SARIF log: one for each kind of finding, and these. */
#ifndef EMU16_SARIF_RULES_H
#define EMU16_SARIF_RULES_H

#include "report/values.h"

#define RULE_FAULT "fault"
#define RULE_HANG "hang"
#define RULE_GROWTH "growth"

/* An array of SARIF's reportingDescriptor objects. */
json_t *sarif_rules(void);

#endif
