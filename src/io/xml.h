// An XML file as a tree of elements. All of it throws in the scope that it is given.
#pragma once

#include "base/scope.h"

typedef struct oc_element {
    const char *name;
    oc_text text; // its own, without the spaces that lead it
    long line;
    struct oc_element *parent;
    OC_LIST(struct oc_element *) children;
} oc_element;

// Gives the root. Attributes are dropped, and a file that declares entities is refused.
const oc_element *oc_read_xml(oc_scope *scope, const char *path);

// The first child of that name: one gives null if there is none, and the other throws.
const oc_element *oc_find_child(const oc_element *parent, const char *name);
const oc_element *oc_child(oc_scope *scope, const oc_element *parent, const char *name);

// Whether the text is that word, spaces around it aside.
bool oc_element_says(const oc_element *element, const char *word);
// The text as numbers with spaces between, in any locale. Returns how many there are.
int oc_element_numbers(oc_scope *scope, const oc_element *element, double *numbers, int most);
