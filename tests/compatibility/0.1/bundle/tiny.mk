# tiny.mk: written by qcc, and replaced by the next compile.
#   include path/to/tiny.mk
#   app: main.c $(tiny_SOURCES)
#   	$(CC) $(tiny_CFLAGS) $^ $(tiny_LIBS) -o app
# QCC_ROOT is the folder with qcc's include/ and lib/.
QCC_ROOT ?= /usr/local
tiny_DIR := $(dir $(lastword $(MAKEFILE_LIST)))
tiny_SOURCES := $(tiny_DIR)tiny.c
tiny_WEIGHTS := $(tiny_DIR)tiny.weights
tiny_CFLAGS = -I$(tiny_DIR) -I$(QCC_ROOT)/include
tiny_LIBS = -L$(QCC_ROOT)/lib -lqcc-runtime -fopenmp -lm -ldl
