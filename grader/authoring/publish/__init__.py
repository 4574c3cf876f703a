"""From an assignment to what is handed out: the students' kit, and Gradescope's autograder."""
