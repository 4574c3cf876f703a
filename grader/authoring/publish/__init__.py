"""Makes the students' kit, and Gradescope's autograder, from an assignment."""
