#pragma once

// The macros with which Windows, X11 and Qt headers take ordinary names.

// NOLINTBEGIN
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
#define small char
#define near
#define far
#define IN
#define OUT
#define ERROR 0
#define interface struct
#define Status int
#define Bool int
#define Success 0
#define None 0L
#define Always 2
#define True 1
#define False 0
#define Complex 0
#define Above 0
#define Below 1
#define slots
#define signals public
#define emit
#define foreach(variable, container) for (variable : container)
// NOLINTEND
